"""The Lua that makes each step atomic. It is sent whole each time, so a restart forgets nothing."""

from pipeline.runners.cluster.keys import SEGMENT

# In a Redis that is full only looks are refused, so what is in it can still be searched and stored.
_EVEN_IF_FULL = "#!lua flags=allow-oom"

_BOARD = f"""{_EVEN_IF_FULL}
local members, leases, news, key_life_ms = KEYS[1], KEYS[2], KEYS[3], ARGV[1]

local function keep()
    for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, key_life_ms) end
end

local function announce()
    redis.call('XADD', news, 'MAXLEN', 1, '*', 'changed', '')
    keep()
end

-- A try at a segment cannot change hands, so its offer goes with either of its leases.
local function drop(name)
    redis.call('HDEL', leases, name)
    local job = string.match(name, '^%S+ ({SEGMENT}.*)')
    if job then redis.call('HDEL', leases, 'offer ' .. job) end
end
"""

# Renews one member, or with 0 ms removes it; removes those that have lapsed, with their leases;
# and returns the board, unless the caller has this version of it.
BEAT = f"""{_BOARD}
local member, lease_ms, known_version = ARGV[2], ARGV[3], ARGV[4]
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)
local joined = redis.call('ZADD', members, now_ms + lease_ms, member)
local lapsed = redis.call('ZREMRANGEBYSCORE', members, '-inf', now_ms)
if joined + lapsed > 0 or redis.call('EXISTS', news) == 0 then
    local all = redis.call('HGETALL', leases)
    for i = 1, #all, 2 do
        if not redis.call('ZSCORE', members, string.match(all[i + 1], '^%S*')) then drop(all[i]) end
    end
    announce()
end
keep()
local version = redis.call('XREVRANGE', news, '+', '-', 'COUNT', 1)[1][1]
if version == known_version then return {{joined, version}} end
return {{joined, version, redis.call('ZRANGE', members, 0, -1), redis.call('HGETALL', leases)}}
"""

CLAIM = f"""{_BOARD}
local member, name, value = ARGV[2], ARGV[3], ARGV[4]
if not redis.call('ZSCORE', members, member) then return false end
if redis.call('HSETNX', leases, name, value) == 1 then announce() end
return redis.call('HGET', leases, name) == value
"""

RELEASE = f"""{_BOARD}
local name, value = ARGV[2], ARGV[3]
if redis.call('HGET', leases, name) == value then
    drop(name)
    announce()
end
"""

# Runs commands, each preceded by its number of words, if the lease is held.
FENCED = f"""{_EVEN_IF_FULL}
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return false end
local replies, at = {{}}, 3
while at <= #ARGV do
    replies[#replies + 1] = redis.call(unpack(ARGV, at + 1, at + ARGV[at]))
    at = at + ARGV[at] + 1
end
return replies
"""

# Lua would copy and hash a look's pixels. So a look is added by a plain XADD, and this, in the same
# transaction, takes it back before anyone can see it if the lease is not held.
KEEP_LOOK = """
local leases, looks, wants_whole = KEYS[1], KEYS[2], KEYS[3]
local name, value, key_life_ms = ARGV[1], ARGV[2], ARGV[3]
redis.call('PEXPIRE', looks, key_life_ms)
if redis.call('HGET', leases, name) ~= value then
    redis.call('XDEL', looks, redis.call('XREVRANGE', looks, '+', '-', 'COUNT', 1)[1][1])
    return false
end
return {redis.call('XLEN', looks), redis.call('DEL', wants_whole)}
"""
