-- :checkhealth kubetf, and the messages for a server that is missing, too old or gone.
local M = {}

local OLDEST_SERVER = '0.1.0'
local INSTALL = 'Install it with `cargo install --locked --path .` in a clone of kubetf, '
  .. 'or put a release on PATH.'

---@return string
local function program()
  local command = (vim.lsp.config.kubetf or {}).cmd
  return type(command) == 'table' and command[1] or 'kubetf'
end

---@param version string?
---@return string? what is wrong with the version, if anything
local function outdated(version)
  local parsed = version and vim.version.parse(version)
  if not parsed or vim.version.lt(parsed, OLDEST_SERVER) then
    return ('kubetf %s is too old for this plugin, which needs %s.'):format(
      version or '(no version)',
      OLDEST_SERVER
    )
  end
end

function M.warn_if_missing()
  if vim.lsp.is_enabled('kubetf') and vim.fn.executable(program()) == 0 then
    vim.notify_once(('%s was not found. %s'):format(program(), INSTALL), vim.log.levels.WARN)
  end
end

---@param client vim.lsp.Client
function M.warn_if_outdated(client)
  local warning = outdated((client.server_info or {}).version)
  if warning then
    vim.notify_once(warning .. ' ' .. INSTALL, vim.log.levels.WARN)
  end
end

---@param status integer
---@param signal integer
function M.on_exit(status, signal)
  local SIGTERM = 15
  if status ~= 0 or (signal ~= 0 and signal ~= SIGTERM) then
    vim.schedule(function()
      require('kubetf.status').job = nil
      local advice = 'A running apply goes on. Restart it with :edit; the cause may be in %s'
      vim.notify(
        'kubetf stopped unexpectedly. ' .. advice:format(vim.lsp.log.get_filename()),
        vim.log.levels.ERROR
      )
    end)
  end
end

local function check_program()
  if vim.fn.executable(program()) == 0 then
    return vim.health.error(program() .. ' was not found', INSTALL)
  end
  local version = vim.system({ program(), '--version' }):wait().stdout:match('^kubetf (%S+)')
  local warning = outdated(version)
  if warning then
    return vim.health.error(warning, INSTALL)
  end
  vim.health.ok(('kubetf %s at %s'):format(version, vim.fn.exepath(program())))
end

function M.check()
  vim.health.start('kubetf')
  if vim.fn.has('nvim-0.12') == 0 then
    vim.health.warn('kubetf is tested on Neovim 0.12', 'Update Neovim.')
  end
  check_program()
  if vim.lsp.is_enabled('kubetf') then
    vim.health.ok('the server is enabled')
  else
    vim.health.error(
      'the server is not enabled',
      "Add vim.lsp.enable('kubetf') to your configuration."
    )
  end
  if not (vim.treesitter.language.add('hcl') or vim.treesitter.language.add('terraform')) then
    vim.health.info('with no tree-sitter parser for hcl or terraform, the queries are not used')
  end
  for _, client in ipairs(vim.lsp.get_clients({ name = 'kubetf' })) do
    local status = (client:request_sync('kubetf/status', vim.empty_dict(), 5000) or {}).result
    for _, row in ipairs(type(status) == 'table' and status.details or {}) do
      vim.health.info(('%s: %s'):format(row[1], row[2]))
    end
  end
end

return M
