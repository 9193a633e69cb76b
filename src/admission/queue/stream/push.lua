-- ARGV: the sale, the earliest time of arrival, the maximum backlog, then each order's id and body.
-- Returns the queue as it was before. A full Redis refuses only a script's first write, so a batch
-- is never stored in part.
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local arrived_at, max_backlog = math.max(now, tonumber(ARGV[2])), tonumber(ARGV[3])

-- Lua's own formatting would round a large number to 14 digits.
local function digits(number)
  return string.format('%d', number)
end

local head, length = head_and_length()
-- A new Stream is numbered from the clock, so that its numbers are above the previous Stream's.
head, length = head or now, length or 0

local order_ids = {}
for at = 4, #ARGV, 2 do
  order_ids[#order_ids + 1] = ARGV[at]
end
local known, index, issued, stamp = tickets_of(order_ids), {}, 0, digits(arrived_at)
for at, order_id in ipairs(order_ids) do
  if #known[at] == 0 and length + issued < max_backlog then
    local entry_id = digits(head + length + issued) .. '-0'
    redis.call('XADD', tickets_key, entry_id, 'at', stamp, 'order', ARGV[3 + 2 * at])
    issued = issued + 1
    index[2 * issued - 1], index[2 * issued] = order_id, entry_id
  end
end
if issued > 0 then
  redis.call('HSET', ids_key, unpack(index))
  redis.call('SADD', sales_key, sale)
end
return { head, length, known, arrived_at }
