-- One change to one account, as LedgerStore::Draw describes it. Redis runs it as a whole.
-- KEYS[1] describes the ledger itself, and KEYS[2], if there is one, is the account.
local about, account = KEYS[1], KEYS[2]
local ask = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local DAY = 86400000

local function whole(number) return string.format('%.0f', number) end

-- Each change raises the count, so a replica that has seen more changes has seen data that is gone.
local state = redis.call('HMGET', about, 'id', 'changes', 'lost', 'accepted')
local id, changes, accepted = state[1], tonumber(state[2]) or 0, tonumber(state[4]) or 0
local is_lost = state[3]
if ask.accept then
  id, is_lost = ask.new_id, false
  redis.call('HSET', about, 'id', id, 'accepted', whole(now))
  redis.call('HDEL', about, 'lost')
elseif ask.seen.id ~= '' and (id ~= ask.seen.id or changes < ask.seen.changes) then
  if not is_lost and (id == ask.seen.id or accepted < ask.seen.time) then
    is_lost = true
    redis.call('HSET', about, 'lost', whole(now))
  end
elseif not id and not is_lost then
  id = ask.new_id
  redis.call('HSET', about, 'id', id)
end
if is_lost then return {} end

local function answer(granted, room, slice, tightest, is_overdrawn)
  return {id, changes, now, granted, room, slice, tightest - 1, is_overdrawn and 1 or 0}
end
-- A server that is full still reads.
if ask.tries_to_write then redis.call('HSET', about, 'written', whole(now)) end
if not account then return answer(0, 0, 0, 1) end

local longest, is_for_life = 0, false
for _, budget in ipairs(ask.budgets) do
  longest = math.max(longest, budget.period)
  is_for_life = is_for_life or budget.period == 0
end
local kept = longest > 0 and longest or DAY
local step = kept / 100
local slice = math.ceil((now + ask.lease) / step) * step

local function note_change()
  changes = redis.call('HINCRBY', about, 'changes', 1)
  if not is_for_life then
    redis.call('PEXPIREAT', account, whole(slice + kept + 1000))
  elseif ask.is_a_pods then
    redis.call('PEXPIRE', account, whole(30 * DAY))
  else
    redis.call('PERSIST', account)
  end
end

-- Names: a sorted set, in which each is scored with its last use.
if ask.name ~= '' then
  if not is_for_life then redis.call('ZREMRANGEBYSCORE', account, '-inf', whole(now - kept)) end
  local last_use = tonumber(redis.call('ZSCORE', account, ask.name))
  for index, budget in ipairs(ask.budgets) do
    local since = budget.period > 0 and now - budget.period or 0
    local is_counted = last_use and last_use >= since
    if not is_counted and redis.call('ZCOUNT', account, whole(since), '+inf') >= budget.amount then
      return answer(0, 0, 0, index)
    end
  end
  redis.call('ZADD', account, whole(math.max(now + ask.lease, last_use or 0)), ask.name)
  note_change()
  return answer(1, 0, 0, 1)
end

-- Amounts: a hash of what was spent in each slice of time, by the slice's end, and of all of it.
local function charge(when, amount)
  redis.call('HINCRBY', account, 'ever', whole(amount))
  if when then redis.call('HINCRBY', account, whole(when), whole(amount)) end
end
for _, refund in ipairs(ask.refunds) do
  local spent = redis.call('HMGET', account, whole(refund.slice), 'ever')
  if (tonumber(spent[2]) or 0) >= refund.amount then
    charge((tonumber(spent[1]) or 0) >= refund.amount and refund.slice, -refund.amount)
  end
end
if ask.debt > 0 then charge(slice, ask.debt) end

local fields, ever, slices = redis.call('HGETALL', account), 0, {}
for at = 1, #fields, 2 do
  local ends, amount = tonumber(fields[at]), tonumber(fields[at + 1])
  if not ends then
    ever = amount
  elseif ends + kept < now then
    redis.call('HDEL', account, fields[at])
  else
    slices[ends] = amount
  end
end
local room, tightest, block = math.huge, 1, math.huge
for index, budget in ipairs(ask.budgets) do
  local spent = budget.period > 0 and 0 or ever
  for ends, amount in pairs(slices) do
    if budget.period > 0 and ends + budget.period >= now then spent = spent + amount end
  end
  if budget.amount - spent < room then room, tightest = budget.amount - spent, index end
  block = math.min(block, budget.amount / 32)
end
room = math.max(room, 0)

local granted = 0
if ask.wanted > 0 and room >= ask.wanted then
  -- Blocks shrink as the budget runs out, so that little of it is ever idle on another replica.
  granted = ask.wanted + math.floor(math.min(block, (room - ask.wanted) / 8))
elseif ask.wanted > 0 and room >= ask.least then
  granted = ask.may_overdraw and ask.wanted or room
end
if granted > 0 then charge(slice, granted) end
if granted > 0 or ask.debt > 0 or #ask.refunds > 0 then note_change() end
return answer(granted, math.max(room - granted, 0), slice, tightest, granted > room)
