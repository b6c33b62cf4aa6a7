-- Loads the repository's queries/, and the directive that they need.
local M = {}

--- Narrows a heredoc to the whole lines between its markers. Its own text node starts after the
--- first line's indentation, which makes an indented document parse wrongly.
---@param match table<integer, TSNode[]>
---@param predicate any[]
---@param metadata vim.treesitter.query.TSMetadata
local function heredoc_lines(match, _, _, predicate, metadata)
  local capture = predicate[2]
  local first, _, last = match[capture][1]:range()
  metadata[capture] = metadata[capture] or {}
  metadata[capture].range = { first + 1, 0, last, 0 }
end

function M.setup()
  vim.treesitter.query.add_directive('kubetf-heredoc-lines!', heredoc_lines, { force = true })
  local here = assert(vim.uv.fs_realpath(debug.getinfo(1, 'S').source:sub(2)))
  local repository = vim.fn.fnamemodify(here, ':h:h:h:h:h')
  if vim.uv.fs_stat(repository .. '/queries/hcl') then
    vim.opt.runtimepath:append(repository)
  end
end

return M
