-- Notes a batch of attempts, as local.rs does. Returns each one's wait in milliseconds, or 0.
--
-- KEYS: the bucket of each fingerprint of each attempt. A bucket is a string of entries, newest
-- first.
-- ARGV: the most entries in a bucket, then for each attempt its fingerprints, order hash and stage,
-- how long the note lasts, and the cooldown.
local VOID, BEGUN, REFUSED = 0, 1, 3
local ENTRY, FINGERPRINT_BYTES, ENTRY_BYTES = '<c8I4Bd', 8, 21
local max_bytes = ARGV[1] * ENTRY_BYTES
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local buckets = {}
local function bucket_at(key)
  buckets[key] = buckets[key] or redis.call('GET', key) or ''
  return buckets[key]
end

local function entry_at(bucket, at)
  local _, order_hash, stage, ends = struct.unpack(ENTRY, bucket, at)
  return { at = at, order_hash = order_hash, stage = stage, ends = ends }
end

local function active(key, fingerprint)
  local at = string.find(bucket_at(key), fingerprint, 1, true)
  local entry = at and at % ENTRY_BYTES == 1 and entry_at(bucket_at(key), at)
  return entry and entry.ends > now and entry
end

-- Removes `old`, puts `new` first, and drops the entries that have ended or do not fit.
local function replace(key, old, new, cooldown)
  local bucket = bucket_at(key)
  if old then
    bucket = string.sub(bucket, 1, old.at - 1) .. string.sub(bucket, old.at + ENTRY_BYTES)
  end
  local kept = math.min(#bucket, max_bytes - #new)
  while kept > 0 and entry_at(bucket, kept - ENTRY_BYTES + 1).ends <= now do
    kept = kept - ENTRY_BYTES
  end
  buckets[key] = new .. string.sub(bucket, 1, kept)
  redis.call('SET', key, buckets[key], 'PX', cooldown)
end

local function note(first_key, fingerprints, order_hash, stage, lasts, cooldown)
  local lines, wait = {}, 0
  for line = 1, #fingerprints / FINGERPRINT_BYTES do
    local key = KEYS[first_key + line - 1]
    local fingerprint = string.sub(fingerprints, (line - 1) * FINGERPRINT_BYTES + 1, line * FINGERPRINT_BYTES)
    local old = active(key, fingerprint)
    if old and (old.order_hash ~= order_hash or old.stage == REFUSED) then
      wait = math.max(wait, old.ends - now)
    end
    lines[line] = { key = key, fingerprint = fingerprint }
  end
  if wait > 0 and stage ~= VOID then
    return wait
  end

  for _, line in ipairs(lines) do
    -- The entry is looked up again, since another line may have changed its bucket.
    local old = active(line.key, line.fingerprint)
    local is_replaced = old and old.order_hash == order_hash and old.stage == BEGUN
    if stage ~= VOID and (is_replaced or not old) then
      replace(line.key, old, struct.pack(ENTRY, line.fingerprint, order_hash, stage, now + lasts), cooldown)
    elseif is_replaced then
      replace(line.key, old, '', cooldown)
    end
  end
  return 0
end

local waits, first_key = {}, 1
for at = 2, #ARGV, 5 do
  local fingerprints, order_hash, stage, lasts, cooldown = unpack(ARGV, at, at + 4)
  waits[#waits + 1] = note(first_key, fingerprints, tonumber(order_hash), tonumber(stage), lasts, cooldown)
  first_key = first_key + #fingerprints / FINGERPRINT_BYTES
end
return waits
