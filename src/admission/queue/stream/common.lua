-- This file begins each script of the queue. The keys are:
--
-- tickets: a Stream of `at` and `order`. An entry's id is its ticket's number, then `-0`.
-- ids: a hash from order id to entry id.
-- lease: the token of the worker that has the queue lease.
-- unreadable: a Stream of the entries that were set aside.
-- sales: a set of the partition's sales that have tickets.
local tickets_key, ids_key, lease_key, unreadable_key, sales_key = unpack(KEYS)
local sale, GROUP = ARGV[1], 'workers'

local function by_name(pairs_in_a_row)
  local values = {}
  for at = 1, #pairs_in_a_row, 2 do
    values[pairs_in_a_row[at]] = pairs_in_a_row[at + 1]
  end
  return values
end

local function number_of(entry_id)
  return tonumber(string.match(entry_id, '%d+'))
end

-- Returns nothing if the sale has no Stream.
local function head_and_length()
  if redis.call('EXISTS', tickets_key) == 0 then
    return
  end
  local about = by_name(redis.call('XINFO', 'STREAM', tickets_key))
  local next_number = number_of(about['last-generated-id']) + 1
  local head = about['first-entry'] and number_of(about['first-entry'][1]) or next_number
  return head, next_number - head
end

local function raw_entry(entry)
  local fields = by_name(entry[2])
  return { entry[1], fields.at or '', fields.order or '' }
end

local function find(entry_id)
  local entry = entry_id and redis.call('XRANGE', tickets_key, entry_id, entry_id)[1]
  return entry and raw_entry(entry) or {}
end

-- Returns one result for each id. A batch is small enough for unpack, which fails at 8,000 values.
local function tickets_of(order_ids)
  local found = #order_ids > 0 and redis.call('HMGET', ids_key, unpack(order_ids)) or {}
  for at = 1, #found do
    found[at] = find(found[at])
  end
  return found
end

-- Returns whether the queue was empty.
local function clear_if_empty()
  if redis.call('XLEN', tickets_key) > 0 then
    return false
  end
  redis.call('UNLINK', tickets_key, ids_key, lease_key)
  redis.call('SREM', sales_key, sale)
  return true
end
