-- kubetf for Neovim 0.12, with no plugin: paste this into init.lua.
-- The plugin in editors/neovim adds :Kubetf, lenses, progress, a status line and a health check.
vim.filetype.add({ extension = { tofu = 'terraform' } })
vim.lsp.config('kubetf', {
  cmd = { 'kubetf', 'lsp' },
  filetypes = { 'terraform', 'tf', 'terraform-vars', 'opentofu', 'opentofu-vars', 'hcl' },
  root_markers = { '.git', 'kubetf.toml' },
  on_attach = function(client, buffer)
    vim.diagnostic.config({ virtual_text = true }, vim.lsp.diagnostic.get_namespace(client.id))
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end,
})
vim.lsp.enable('kubetf')
