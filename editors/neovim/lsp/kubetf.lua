local kubetf = require('kubetf')
-- A plugin manager may add this folder to 'runtimepath' after plugin/ files have been read.
kubetf.setup()

---@type vim.lsp.Config
return {
  cmd = { 'kubetf', 'lsp' },
  filetypes = kubetf.filetypes,
  root_markers = { '.git', 'kubetf.toml' },
  handlers = {
    ['kubetf/statusChanged'] = require('kubetf.status').on_change,
    ['workspace/codeLens/refresh'] = kubetf.refresh_lenses,
    ['window/logMessage'] = require('kubetf.messages').on_log,
    ['window/showMessage'] = require('kubetf.messages').on_message,
  },
  on_exit = require('kubetf.health').on_exit,
}
