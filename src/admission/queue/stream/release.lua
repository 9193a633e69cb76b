-- Ends a queue lease, and removes entries from the front.
-- ARGV: the sale, the worker's token, how many entries leave, the time of the last one, their entry
-- ids, then their order ids. With no order ids, the one entry is set aside as unreadable.
local token, count, last_at = ARGV[2], tonumber(ARGV[3]), ARGV[4]
local last_id, KEEP_UNREADABLE_SECONDS = ARGV[4 + count], 30 * 24 * 3600

if redis.call('GET', lease_key) == token then
  redis.call('DEL', lease_key)
end
-- Another worker may have removed the entries. Or Redis has lost its latest tickets and given their
-- numbers to other tickets, which must stay.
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
