-- ARGV: the sale, the worker's token, the lease in milliseconds, and the most entries to take.
-- Returns the head, unless the queue is empty, and the entries, unless another worker has the
-- lease.
if clear_if_empty() then
  return { false, {} }
end
local head = head_and_length()
if redis.call('EXISTS', lease_key) == 1 then
  return { head, {} }
end
-- A full Redis allows DEL, and after it the script's other writes. So the queue can still drain.
redis.call('DEL', lease_key)
redis.call('SET', lease_key, ARGV[2], 'PX', ARGV[3])

-- The group goes back to the front, so that a dead worker's pending entries come first.
if redis.pcall('XGROUP', 'SETID', tickets_key, GROUP, 0).err then
  redis.call('XGROUP', 'CREATE', tickets_key, GROUP, 0)
end
-- Entries are read in chunks, so that a batch of large orders stops at MAX_BYTES.
local taken, bytes, CHUNK, MAX_BYTES = {}, 0, 64, 1024 * 1024
while #taken < tonumber(ARGV[4]) and bytes < MAX_BYTES do
  local read = redis.call('XREADGROUP', 'GROUP', GROUP, 'worker', 'COUNT', CHUNK, 'STREAMS', tickets_key, '>')
  if not read then
    break
  end
  for _, entry in ipairs(read[1][2]) do
    taken[#taken + 1] = raw_entry(entry)
    bytes = bytes + #taken[#taken][3]
  end
end
return { head, taken }
