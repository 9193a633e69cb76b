-- ARGV: the sale. Returns the queue's length, when its first ticket arrived, and the time.
local head, length = head_and_length()
if not head then
  return { 0, '', 0, 0 }
end
local now = redis.call('TIME')
return { length, find(string.format('%d-0', head))[2] or '', now[1], now[2] }
