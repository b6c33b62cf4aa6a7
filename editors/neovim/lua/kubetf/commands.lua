-- :Kubetf and its completion.
local M = {}

local status = require('kubetf.status')

--- Returns the server, once it knows which buffer a request is about.
---@return vim.lsp.Client?
local function server()
  status.report_focus()
  return status.client()
end

--- The server shows every outcome itself, failures included.
---@param command string
---@param argument table?
local function send(command, argument)
  local merged = vim.tbl_extend('force', argument or {}, { wait = true })
  local params = { command = 'kubetf.' .. command, arguments = { merged } }
  assert(server()):request('workspace/executeCommand', params, function() end)
end

---@param method string
---@return table
local function ask(method)
  local client = server()
  local reply = client and client:request_sync(method, vim.empty_dict(), 5000)
  return reply and type(reply.result) == 'table' and reply.result or {}
end

---@param unit table the result of `kubetf/status`
---@return string? the id of the plan that can be applied
local function plan_of(unit)
  return unit.chosen and type(unit.plan) == 'table' and unit.plan.plan or nil
end

--- With no name, the server prompts for one.
---@param command string
---@param key 'context'|'environment'|'unit'
---@return kubetf.Subcommand
local function selector(command, key)
  return {
    complete = function()
      return ask('kubetf/status')[key .. 's'] or {}
    end,
    run = function(words)
      send(command, { [key] = words[1] })
    end,
  }
end

---@param command string
---@return kubetf.Subcommand
local function plain(command)
  return {
    run = function()
      send(command)
    end,
  }
end

---@class kubetf.Subcommand
---@field run fun(words: string[])
---@field complete? fun(): string[]

---@type table<string, kubetf.Subcommand>
local subcommands = {
  plan = {
    run = function(targets)
      send('plan', { target = targets[1] and targets })
    end,
    complete = function()
      return vim.tbl_map(function(object)
        return object.address
      end, ask('kubetf/objects').objects or {})
    end,
  },
  apply = {
    run = function(words)
      local plan_in_view = vim.fn.expand('%:t'):match('^plan%-(%d+)%.diff$')
      local unit = ask('kubetf/status')
      local plan = words[1] or plan_in_view or plan_of(unit)
      if plan then
        send('apply', { plan = plan })
      else
        local name = unit.chosen and unit.name or 'this buffer'
        vim.notify(('kubetf: %s has no plan to apply. Run :Kubetf plan'):format(name))
      end
    end,
    complete = function()
      return { plan_of(ask('kubetf/status')) }
    end,
  },
  status = {
    run = function()
      local unit = ask('kubetf/status')
      local rows = vim.tbl_map(function(row)
        return ('%-12s %s'):format(row[1], row[2])
      end, unit.name and vim.list_extend({ { 'Unit', unit.name } }, unit.details) or {})
      vim.lsp.util.open_floating_preview(
        rows[1] and rows or { 'No root module is open.' },
        'text',
        { border = 'rounded' }
      )
    end,
  },
  unit = selector('selectUnit', 'unit'),
  context = selector('selectContext', 'context'),
  environment = selector('selectEnvironment', 'environment'),
  log = {
    run = function()
      require('kubetf.messages').open_log()
    end,
  },
  cancel = plain('cancel'),
  diff = plain('diff'),
  fetch = plain('fetch'),
  init = plain('init'),
  refresh = plain('refresh'),
  trust = plain('trust'),
}

---@return string[]
local function names()
  return vim.fn.sort(vim.tbl_keys(subcommands))
end

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local subcommand = subcommands[call.fargs[1] or 'status']
  if not subcommand then
    vim.notify(
      ('kubetf: no command %s; there are %s'):format(call.fargs[1], table.concat(names(), ', ')),
      vim.log.levels.ERROR
    )
  elseif not status.client() then
    vim.notify(
      'kubetf is not running: open a Terraform file, or see :checkhealth kubetf',
      vim.log.levels.ERROR
    )
  else
    subcommand.run(vim.list_slice(call.fargs, 2))
  end
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local name = line:match('^%s*%S+%s+(%S+)%s')
  local candidates = names()
  if name then
    local complete = (subcommands[name] or {}).complete
    candidates = complete and complete() or {}
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates)
end

return M
