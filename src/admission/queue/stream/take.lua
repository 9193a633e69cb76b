-- ARGV: the sale, the worker's token, its lease in milliseconds, and the most entries to take.
-- Gives the head, unless the line is empty, and the entries, unless it is another worker's turn.
if clear_if_empty() then
  return { false, {} }
end
local head = line()
if redis.call('EXISTS', turn_key) == 1 then
  return { head, {} }
end
-- A full Redis allows this write, and then every other of the script. So it can still be drained.
redis.call('DEL', turn_key)
redis.call('SET', turn_key, ARGV[2], 'PX', ARGV[3])

-- Back to the front: what a dead worker left pending comes first.
if redis.pcall('XGROUP', 'SETID', tickets_key, GROUP, 0).err then
  redis.call('XGROUP', 'CREATE', tickets_key, GROUP, 0)
end
local taken = redis.call('XREADGROUP', 'GROUP', GROUP, 'worker', 'COUNT', ARGV[4], 'STREAMS', tickets_key, '>')[1][2]
for at = 1, #taken do
  taken[at] = stored(taken[at])
end
return { head, taken }
