-- Checks a batch of claims against a segment's stock and the buyers' limits, and deducts and
-- records the claims that fit. segment.rs describes the keys. watch.rs has the same rules.
--
-- ARGV: the keys' TTL in seconds, then each claim as JSON. A batch has few enough fields for
-- unpack, which fails at 8,000 values.
local counts_key, winners_key, passes_key = KEYS[1], KEYS[2], KEYS[3]
local ttl_seconds, now = ARGV[1], redis.call('TIME')[1]

local function read(key, fields)
  local numbers = {}
  for at, value in ipairs(redis.call('HMGET', key, unpack(fields))) do
    numbers[fields[at]] = value and tonumber(value) or 0
  end
  return numbers
end

-- Some versions of Redis would write 100000000 as 1e+8.
local function digits(number)
  return string.format('%d', number)
end

local items = {}
local function item_of(sku)
  if not items[sku] then
    local fields = { 'cap:' .. sku, 'taken:' .. sku, 'limit:' .. sku }
    local counts = read(counts_key, fields)
    items[sku] = { cap = counts[fields[1]], taken = counts[fields[2]], limit = counts[fields[3]] }
  end
  return items[sku]
end

local sale_limit = read(counts_key, { 'limit' }).limit
local claims, fields = {}, {}
for at = 2, #ARGV do
  local claim = cjson.decode(ARGV[at])
  claims[at - 1] = claim
  fields[#fields + 1] = claim.id
  if sale_limit > 0 then
    fields[#fields + 1] = claim.buyer
  end
  for _, line in ipairs(claim.lines) do
    if item_of(line[1]).limit > 0 then
      fields[#fields + 1] = claim.buyer .. ':' .. line[1]
    end
  end
end
local winners = read(winners_key, fields)

-- A script cannot be rolled back, so all writes wait until every claim has been judged.
local taken, winners_writes, passes_writes = {}, {}, {}
local function record(field, units)
  winners[field] = winners[field] + units
  winners_writes[#winners_writes + 1] = field
  winners_writes[#winners_writes + 1] = digits(winners[field])
end

local function judge(claim)
  if winners[claim.id] > 0 then
    return 'K'
  end
  local total, is_short = 0, false
  for _, line in ipairs(claim.lines) do
    local item, units = items[line[1]], line[2]
    if item.limit > 0 and winners[claim.buyer .. ':' .. line[1]] + units > item.limit then
      return 'L'
    end
    total, is_short = total + units, is_short or item.taken + units > item.cap
  end
  if sale_limit > 0 and winners[claim.buyer] + total > sale_limit then
    return 'L'
  elseif is_short then
    return 'S'
  end

  for _, line in ipairs(claim.lines) do
    local item, units = items[line[1]], line[2]
    item.taken = item.taken + units
    taken[line[1]] = item.taken
    if item.limit > 0 then
      record(claim.buyer .. ':' .. line[1], units)
    end
  end
  if sale_limit > 0 then
    record(claim.buyer, total)
  end
  record(claim.id, 1)
  return 'P'
end

local verdicts = {}
for at, claim in ipairs(claims) do
  verdicts[at] = judge(claim)
  if verdicts[at] == 'P' then
    passes_writes[#passes_writes + 1] = claim.id
    passes_writes[#passes_writes + 1] = now .. ' ' .. ARGV[at + 1]
  end
end
if #passes_writes > 0 then
  for sku, units in pairs(taken) do
    redis.call('HSET', counts_key, 'taken:' .. sku, digits(units))
  end
  redis.call('HSET', winners_key, unpack(winners_writes))
  redis.call('HSET', passes_key, unpack(passes_writes))
  redis.call('EXPIRE', winners_key, ttl_seconds)
  redis.call('EXPIRE', passes_key, ttl_seconds)
end
return table.concat(verdicts)
