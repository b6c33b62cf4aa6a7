-- What the server last said of each root, for the status line.
local M = {}

---@class kubetf.Summary
---@field root string
---@field workspace string?
---@field environment string?
---@field clusters { name: string?, connection: string }[]
---@field counts { errors: integer, warnings: integer }

---@type table<integer, kubetf.Summary[]> by client
local roots = {}

---@type string? what a running job is doing
M.job = nil

---@param result { roots: kubetf.Summary[] }
---@param context lsp.HandlerContext
function M.on_change(_, result, context)
  roots[context.client_id] = result.roots
  vim.cmd.redrawstatus({ bang = true })
end

--- Finds the innermost root module around the current buffer. If there is none, takes the first.
---@return kubetf.Summary?
local function current()
  local client = vim.lsp.get_clients({ name = 'kubetf', bufnr = 0 })[1]
  local loaded = client and roots[client.id] or {}
  local path = vim.api.nvim_buf_get_name(0)
  local found
  for _, summary in ipairs(loaded) do
    if
      vim.fs.relpath(vim.uri_to_fname(summary.root), path)
      and (not found or #summary.root > #found.root)
    then
      found = summary
    end
  end
  return found or loaded[1]
end

--- JSON's null may arrive as vim.NIL, which is true.
---@return string?
local function text(value)
  return type(value) == 'string' and value or nil
end

---@param cluster { name: string?, connection: string }
---@return string
local function describe(cluster)
  local name = text(cluster.name)
  if not name then
    return cluster.connection
  elseif cluster.connection == 'connected' then
    return name
  end
  return ('%s (%s)'):format(name, cluster.connection)
end

---@return string
function M.line()
  local summary = current()
  if not summary or #summary.clusters == 0 then
    return M.job or ''
  end
  local parts = {}
  for _, cluster in ipairs(summary.clusters) do
    local description = describe(cluster)
    if not vim.list_contains(parts, description) then
      table.insert(parts, description)
    end
  end
  table.insert(parts, text(summary.environment) or text(summary.workspace) or '?')
  table.insert(parts, M.job or ('E%d W%d'):format(summary.counts.errors, summary.counts.warnings))
  return table.concat(parts, ' · ')
end

return M
