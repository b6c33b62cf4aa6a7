-- :Kubetf and its completion.
local M = {}

---@type string? the id of the last plan that :Kubetf made
local last_plan

--- Finds the server, and the parameters that name the current buffer's unit. A plan or a diff has
--- no server attached, so in such a buffer any server will do.
---@return vim.lsp.Client?, { uri: string? }
local function server()
  local attached = vim.lsp.get_clients({ name = 'kubetf', bufnr = 0 })[1]
  if attached then
    return attached, { uri = vim.uri_from_bufnr(0) }
  end
  local alternate = math.max(vim.fn.bufnr('#'), 0)
  local other = vim.lsp.get_clients({ name = 'kubetf', bufnr = alternate })[1]
    or vim.lsp.get_clients({ name = 'kubetf' })[1]
  return other, vim.empty_dict()
end

--- The server shows every outcome itself, failures included.
---@param command string
---@param argument table?
---@param on_result fun(result: table)?
local function send(command, argument, on_result)
  local client, unit = server()
  local merged = vim.tbl_extend('force', unit, argument or {}, { wait = true })
  local params = { command = 'kubetf.' .. command, arguments = { merged } }
  assert(client):request('workspace/executeCommand', params, function(_, result)
    if on_result and type(result) == 'table' then
      on_result(result)
    end
  end)
end

---@param method string
---@return table
local function ask(method)
  local client, unit = server()
  local reply = client and client:request_sync(method, unit, 5000)
  return reply and type(reply.result) == 'table' and reply.result or {}
end

---@param command string
---@param key 'context'|'environment'
---@return kubetf.Subcommand
local function selector(command, key)
  local function names()
    return ask('kubetf/status')[key .. 's'] or {}
  end
  local function choose(name)
    if name then
      send(command, { [key] = name })
    end
  end
  return {
    complete = names,
    run = function(words)
      if words[1] then
        choose(words[1])
      else
        vim.ui.select(names(), { prompt = 'kubetf: ' .. key }, choose)
      end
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
      send('plan', { target = targets[1] and targets }, function(result)
        last_plan = result.plan
      end)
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
      send('apply', { plan = words[1] or plan_in_view or last_plan })
    end,
    complete = function()
      return { last_plan }
    end,
  },
  status = {
    run = function()
      local rows = vim.tbl_map(function(row)
        return ('%-12s %s'):format(row[1], row[2])
      end, ask('kubetf/status').details or {})
      vim.lsp.util.open_floating_preview(
        rows[1] and rows or { 'No root module is open.' },
        'text',
        { border = 'rounded' }
      )
    end,
  },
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
  elseif not server() then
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
