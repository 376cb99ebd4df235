--- Note that a ticket was seen.
function note()
  log("noted")
  return "done"
end
