-- Store.append. Further KEYS are the histories; further ARGV are their events, then the ids.
local state, journal_key, feed_key, ids_key, older_ids_key = unpack(KEYS, 1, 5)
local journal, feed = ARGV[1], ARGV[2]
local numbers = {}
for i = 3, 13 do numbers[i - 2] = tonumber(ARGV[i]) end
local position, obsolete, limit, most_ids, size, retry_seconds, history_seconds, kept_events,
  most_events, event_bytes, expected = unpack(numbers)
local first_id, record_bytes = 14 + #KEYS - 5, event_bytes + 8

if journal ~= '' then
  -- Until it is refilled, a Redis that has lost data would not know a retry.
  local epoch, acknowledged = unpack(redis.call('HMGET', state, 'epoch', 'acknowledged'))
  if expected >= 0 and (not epoch or (tonumber(acknowledged) or 0) < expected) then return 0 end
  local known = {}
  for _, key in ipairs(first_id <= #ARGV and { ids_key, older_ids_key } or {}) do
    for i, found in ipairs(redis.call('SMISMEMBER', key, unpack(ARGV, first_id))) do
      if found == 1 then known[#known + 1] = ARGV[first_id + i - 1] end
    end
  end
  if #known > 0 then return known end
  local last, waiting = unpack(redis.call('HMGET', state, 'position', 'waiting'))
  if (tonumber(waiting) or 0) >= limit then return false end
  position = math.max((tonumber(last) or 0) + 1, position)
end

-- Lua would print a number this large in exponent form.
local score, packed = string.format('%d', position), struct.pack('<i8', position)
-- A Redis that is out of memory refuses a script's first write, or none.
if journal ~= '' then
  redis.call('ZADD', journal_key, score, packed .. struct.pack('<i8', size) .. journal)
  redis.call('HSET', state, 'position', score)
  redis.call('HINCRBY', state, 'waiting', size)
end
if feed ~= '' then redis.call('ZADD', feed_key, score, packed .. feed) end

-- Ids are kept in two generations, so that the older can go all at once.
if first_id <= #ARGV then
  local count = redis.call('SCARD', ids_key)
  if count >= most_ids or count > 0 and redis.call('TTL', ids_key) < retry_seconds then
    redis.call('UNLINK', older_ids_key)
    redis.call('RENAME', ids_key, older_ids_key)
  end
  redis.call('SADD', ids_key, unpack(ARGV, first_id))
  redis.call('EXPIRE', ids_key, 2 * retry_seconds, 'NX')
end

local function newest(history)
  local starts, times = {}, {}
  for at = 1, #history, record_bytes do
    local low, high = struct.unpack('<I4I4', history, at) -- a whole stamp does not fit a double
    starts[#starts + 1], times[at] = at, high * 2 ^ 28 + math.floor(low / 16)
  end
  table.sort(starts, function(a, b) return times[a] > times[b] or times[a] == times[b] and a > b end)
  local kept = { unpack(starts, 1, kept_events) }
  table.sort(kept)
  for i, at in ipairs(kept) do kept[i] = string.sub(history, at, at + record_bytes - 1) end
  return table.concat(kept)
end

for i = 6, #KEYS do
  local old, new, start = redis.call('GET', KEYS[i]) or '', ARGV[14 + i - 6], 1
  while start < #old and struct.unpack('<i8', old, start + event_bytes) <= obsolete do
    start = start + record_bytes
  end
  local parts = { string.sub(old, start) }
  for at = 1, #new, event_bytes do
    parts[#parts + 1] = string.sub(new, at, at + event_bytes - 1) .. packed
  end
  local history = table.concat(parts)
  if #history > most_events * record_bytes then history = newest(history) end
  redis.call('SET', KEYS[i], history, 'EX', history_seconds)
end
return {}
