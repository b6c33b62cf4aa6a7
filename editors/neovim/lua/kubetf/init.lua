-- Sets up what the server alone cannot: file types, :Kubetf, hints, lenses and queries.
local M = {}

-- An empty or new .tf file is `tf` to Neovim, and Terragrunt's files are `hcl`.
M.filetypes = { 'terraform', 'tf', 'terraform-vars', 'opentofu', 'opentofu-vars', 'hcl' }

local is_set_up = false

---@param name 'hints'|'lenses'|'virtual_text'
---@return boolean
local function wants(name)
  return (vim.g.kubetf or {})[name] ~= false
end

---@param client vim.lsp.Client
---@param buffer integer
local function on_attach(client, buffer)
  require('kubetf.health').warn_if_outdated(client)
  if wants('hints') then
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end
  if wants('lenses') and vim.lsp.codelens.enable then
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  end
  -- By default Neovim shows only a sign, and drift is in the message.
  local own = vim.diagnostic.config() or {}
  if wants('virtual_text') and not own.virtual_text and not own.virtual_lines then
    vim.diagnostic.config({ virtual_text = true }, vim.lsp.diagnostic.get_namespace(client.id))
  end
end

-- YAML and templates join a running server, and never start one.
---@param event vim.api.keyset.create_autocmd.callback_args
local function attach_data_file(event)
  local path = vim.api.nvim_buf_get_name(event.buf)
  for _, client in ipairs(vim.lsp.get_clients({ name = 'kubetf' })) do
    if not client.root_dir or vim.fs.relpath(client.root_dir, path) then
      vim.lsp.buf_attach_client(event.buf, client.id)
      return
    end
  end
end

function M.setup()
  if is_set_up then
    return
  end
  is_set_up = true
  vim.filetype.add({ extension = { tofu = 'terraform' } })
  require('kubetf.queries').setup()
  local commands = require('kubetf.commands')
  vim.api.nvim_create_user_command(
    'Kubetf',
    commands.run,
    { nargs = '*', complete = commands.complete, desc = 'kubetf' }
  )

  local group = vim.api.nvim_create_augroup('kubetf', {})
  ---@param event string|string[]
  ---@param pattern string|string[]
  ---@param callback fun(event: vim.api.keyset.create_autocmd.callback_args)
  local function on(event, pattern, callback)
    vim.api.nvim_create_autocmd(event, { group = group, pattern = pattern, callback = callback })
  end
  on('LspAttach', '*', function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == 'kubetf' then
      on_attach(client, event.buf)
      require('kubetf.status').report_focus()
    end
  end)
  on('LspProgress', '*', require('kubetf.messages').on_progress)
  on('FileType', M.filetypes, require('kubetf.health').warn_if_missing)
  on(
    'BufEnter',
    { '*.yaml', '*.yml', '*.tftpl', '*.tpl', '*.tf.json', 'kubetf.toml' },
    attach_data_file
  )
  on('BufEnter', '*', require('kubetf.status').report_focus)
end

--- After a buffer's first edit, Neovim 0.12.2 takes a spent timer for a pending request and ignores
--- every refresh, so a lens would go on saying "in sync". This clears the timer where that private
--- interface exists.
---@type lsp.Handler
function M.refresh_lenses(err, result, context)
  pcall(function()
    for _, lenses in pairs(require('vim.lsp._capability').all.codelens.active) do
      if lenses.timer and lenses.timer:is_closing() then
        lenses.timer = nil
      end
    end
  end)
  return vim.lsp.handlers['workspace/codeLens/refresh'](err, result, context)
end

--- Returns a text for 'statusline': the buffer's unit with its cluster and workspace, and its
--- finding counts or the running job.
---@return string
function M.statusline()
  return require('kubetf.status').line()
end

return M
