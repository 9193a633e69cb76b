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
-- A few at a time, so that large orders make no long call.
local taken, bytes, CHUNK, MAX_BYTES = {}, 0, 64, 1024 * 1024
while #taken < tonumber(ARGV[4]) and bytes < MAX_BYTES do
  local read = redis.call('XREADGROUP', 'GROUP', GROUP, 'worker', 'COUNT', CHUNK, 'STREAMS', tickets_key, '>')
  if not read then
    break
  end
  for _, entry in ipairs(read[1][2]) do
    taken[#taken + 1] = stored(entry)
    bytes = bytes + #taken[#taken][3]
  end
end
return { head, taken }
