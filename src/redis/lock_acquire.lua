-- Takes the lock, or else the place after its holder. Without that place, a busy holder would take
-- the lock again before anyone else had seen it free.
local holder, next_in_line = KEYS[1], KEYS[2]
local token, lease_ms, place_ms = ARGV[1], ARGV[2], ARGV[3]

if redis.call('GET', holder) == token then
  return 1 -- this call was sent twice
end
if (redis.call('GET', next_in_line) or token) ~= token then
  return 0
end
if redis.call('SET', holder, token, 'NX', 'PX', lease_ms) then
  redis.call('DEL', next_in_line)
  return 1
end
redis.call('SET', next_in_line, token, 'PX', place_ms)
return 0
