-- Tells the server which buffer is in view, and keeps what it says of each unit for the status line.
local M = {}

---@class kubetf.Summary
---@field root string
---@field name string
---@field workspace string?
---@field environment string?
---@field clusters { name: string?, connection: string }[]
---@field counts { errors: integer, warnings: integer }

---@class kubetf.StatusChanged
---@field roots kubetf.Summary[]
---@field current string?

---@type table<integer, kubetf.StatusChanged> by client
local latest = {}

---@type integer? the client of the buffer that was last in view
local last_client

---@type string? what a running job is doing
M.job = nil

---@param result kubetf.StatusChanged
---@param context lsp.HandlerContext
function M.on_change(_, result, context)
  latest[context.client_id] = result
  vim.cmd.redrawstatus({ bang = true })
end

--- A plan or a diff has no server attached, so there the last one serves.
---@return vim.lsp.Client?
function M.client()
  return vim.lsp.get_clients({ name = 'kubetf', bufnr = 0 })[1]
    or (last_client and vim.lsp.get_clients({ id = last_client })[1])
    or vim.lsp.get_clients({ name = 'kubetf' })[1]
end

--- The server takes its current unit from this.
function M.report_focus()
  local client = M.client()
  if client and vim.bo.buftype == '' and vim.api.nvim_buf_get_name(0) ~= '' then
    last_client = client.id
    client:notify('kubetf/didFocus', { uri = vim.uri_from_bufnr(0) })
  end
end

--- Finds the unit whose folder holds the buffer, since its window may not be the active one.
--- Otherwise it takes the current unit.
---@param status kubetf.StatusChanged
---@return kubetf.Summary?
local function unit_of_buffer(status)
  local folder = vim.fs.dirname(vim.api.nvim_buf_get_name(0))
  local current
  for _, summary in ipairs(status.roots) do
    if vim.uri_to_fname(summary.root) == folder then
      return summary
    elseif summary.root == status.current then
      current = summary
    end
  end
  return current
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
  local client = M.client()
  local status = client and latest[client.id] or { roots = {} }
  local summary = unit_of_buffer(status)
  if not summary and #status.roots > 1 then
    return M.job or 'no unit chosen'
  elseif not summary or #summary.clusters == 0 then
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
  return summary.name .. ' · ' .. table.concat(parts, ' · ')
end

return M
