--- Look up an order's status.
function lookup_order(id)
  log("looked up " .. id)
  if id == "9" then return nil, "no such order" end
  return id .. " has shipped"
end

--- Refuse a rating of nothing.
function not_zero(answer)
  if answer:find("0") then return nil, "give at least one star" end
  return true
end
