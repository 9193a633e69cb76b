-- Takes the lock, or else reserves it next for whoever has waited longest. Without the reservation, a busy
-- holder would take the lock again before anyone else had seen it free.
local holder, next_in_line = KEYS[1], KEYS[2]
local token, waited_us, lease_ms, reservation_ms = unpack(ARGV)

if redis.call('GET', holder) == token then
  return 1 -- this call was sent twice
end
local time = redis.call('TIME')
local since = time[1] * 1000000 + time[2] - waited_us
local rival_since, rival = string.match(redis.call('GET', next_in_line) or '', '(%d+) (.+)')
if rival and rival ~= token and tonumber(rival_since) <= since then
  return 0
end
if redis.call('SET', holder, token, 'NX', 'PX', lease_ms) then
  redis.call('DEL', next_in_line)
  return 1
end
redis.call('SET', next_in_line, string.format('%d %s', since, token), 'PX', reservation_ms)
return 0
