-- Checks a batch of claims against a segment's stock and the buyers' limits, deducts for those that
-- fit, and records them. segment.rs describes the keys, and watch.rs does the same without a script.
--
-- ARGV: the seconds that a key lives, then each claim as JSON.
local passes, life_seconds, now = KEYS[3], ARGV[1], redis.call('TIME')[1]

-- A script cannot be rolled back, so all writes wait until every claim has been judged.
local function hash(key)
  local values, changed = {}, {}
  local function get(field)
    values[field] = values[field] or tonumber(redis.call('HGET', key, field)) or 0
    return values[field]
  end
  local function add(field, units)
    values[field] = get(field) + units
    changed[field] = values[field]
  end
  return { key = key, get = get, add = add, changed = changed }
end
local counts, winners, passed = hash(KEYS[1]), hash(KEYS[2]), {}

local function judge(claim)
  if winners.get(claim.id) > 0 then
    return 'K'
  end
  local holdings, total = {}, 0
  for _, line in ipairs(claim.lines) do
    holdings[#holdings + 1] = { claim.buyer .. ':' .. line[1], line[2], counts.get('limit:' .. line[1]) }
    total = total + line[2]
  end
  holdings[#holdings + 1] = { claim.buyer, total, counts.get('limit') }

  for _, holding in ipairs(holdings) do
    local field, units, limit = unpack(holding)
    if limit > 0 and winners.get(field) + units > limit then
      return 'L'
    end
  end
  for _, line in ipairs(claim.lines) do
    if counts.get('taken:' .. line[1]) + line[2] > counts.get('cap:' .. line[1]) then
      return 'S'
    end
  end

  for _, holding in ipairs(holdings) do
    local field, units, limit = unpack(holding)
    if limit > 0 then
      winners.add(field, units)
    end
  end
  for _, line in ipairs(claim.lines) do
    counts.add('taken:' .. line[1], line[2])
  end
  winners.add(claim.id, 1)
  return 'P'
end

-- A batch has few enough fields for unpack, which fails at 8,000 values.
local function store(key, fields)
  local arguments = {}
  for field, value in pairs(fields) do
    arguments[#arguments + 1] = field
    arguments[#arguments + 1] = value
  end
  redis.call('HSET', key, unpack(arguments))
end

local verdicts = {}
for at = 2, #ARGV do
  local claim = cjson.decode(ARGV[at])
  verdicts[at - 1] = judge(claim)
  if verdicts[at - 1] == 'P' then
    passed[claim.id] = now .. ' ' .. ARGV[at]
  end
end
if next(passed) then
  store(counts.key, counts.changed)
  store(winners.key, winners.changed)
  store(passes, passed)
  redis.call('EXPIRE', winners.key, life_seconds)
  redis.call('EXPIRE', passes, life_seconds)
end
return { table.concat(verdicts), redis.call('EXISTS', passes) }
