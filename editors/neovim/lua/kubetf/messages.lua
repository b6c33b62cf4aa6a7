-- Shows the server's messages and progress without a "Press ENTER" prompt, and keeps Terraform's
-- output.
local M = {}

---@type integer?
local log

---@return integer
local function log_buffer()
  if not log or not vim.api.nvim_buf_is_loaded(log) then
    log = vim.api.nvim_create_buf(false, true)
  end
  return log
end

---@param text string
local function append(text)
  local buffer = log_buffer()
  local is_empty = vim.api.nvim_buf_get_lines(buffer, 0, 1, false)[1] == ''
  vim.api.nvim_buf_set_lines(buffer, is_empty and 0 or -1, -1, false, vim.split(text, '\n'))
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
  end
end

---@param text string
---@param highlight string?
local function echo(text, highlight)
  local line = text:gsub('%s+', ' ')
  if vim.fn.strdisplaywidth(line) >= vim.v.echospace then
    line = vim.fn.strcharpart(line, 0, vim.v.echospace - 2) .. '…'
  end
  vim.api.nvim_echo({ { line, highlight } }, false, {})
end

---@param params lsp.LogMessageParams
function M.on_log(_, params)
  append(params.message)
end

---@param params lsp.ShowMessageParams
function M.on_message(_, params)
  append(params.message)
  if params.type == vim.lsp.protocol.MessageType.Error then
    vim.notify(params.message, vim.log.levels.ERROR)
  else
    echo(
      params.message,
      params.type == vim.lsp.protocol.MessageType.Warning and 'WarningMsg' or nil
    )
  end
end

---@param event vim.api.keyset.create_autocmd.callback_args
function M.on_progress(event)
  local client = vim.lsp.get_client_by_id(event.data.client_id)
  if not client or client.name ~= 'kubetf' then
    return
  end
  local progress = event.data.params.value
  require('kubetf.status').job = progress.kind ~= 'end' and progress.title or nil
  if progress.kind ~= 'end' then
    echo(
      progress.message and ('%s: %s'):format(progress.title, progress.message)
        or progress.title .. '…'
    )
  end
  vim.cmd.redrawstatus({ bang = true })
end

function M.open_log()
  vim.api.nvim_open_win(log_buffer(), true, { split = 'below', height = 12 })
end

return M
