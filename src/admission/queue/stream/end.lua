-- Ends a turn, and removes entries from the front.
-- ARGV: the sale, the worker's token, how many leave, the time of the last of them, their entry
-- ids, then their order ids. With no order ids, the one that leaves is set aside.
local token, count, last_at = ARGV[2], tonumber(ARGV[3]), ARGV[4]
local last_id, KEEP_UNREADABLE_SECONDS = ARGV[4 + count], 30 * 24 * 3600

if redis.call('GET', turn_key) == token then
  redis.call('DEL', turn_key)
end
-- Another worker may have come first. And a Redis that has lost its latest tickets gives their
-- numbers to others, which must stay.
if count == 0 or find(last_id)[2] ~= last_at then
  return
end
redis.call('XACK', tickets_key, GROUP, unpack(ARGV, 5, 4 + count))
if #ARGV > 4 + count then
  redis.call('HDEL', ids_key, unpack(ARGV, 5 + count))
else
  redis.call('XADD', unreadable_key, '*', unpack(redis.call('XRANGE', tickets_key, last_id, last_id)[1][2]))
  redis.call('EXPIRE', unreadable_key, KEEP_UNREADABLE_SECONDS)
end
redis.call('XTRIM', tickets_key, 'MINID', last_id)
redis.call('XDEL', tickets_key, last_id)
clear_if_empty()
