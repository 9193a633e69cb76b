-- ARGV: the sale. Gives the line's length, when its front arrived, and the time.
local head, length = line()
if not head then
  return { 0, '', 0, 0 }
end
local now = redis.call('TIME')
return { length, find(string.format('%d-0', head))[2] or '', now[1], now[2] }
