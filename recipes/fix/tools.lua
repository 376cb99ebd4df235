local KEPT = 3000 -- bytes of each end of a stream

-- The cuts fall between words, so that they split neither a character nor a token that would be masked.
local function head_and_tail(text)
  if #text <= 2 * KEPT then return text end
  local head = text:sub(1, KEPT):match("^.*%s") or ""
  local tail = text:sub(-KEPT):match("%s.*$") or ""
  return ("%s\n[%d bytes left out]\n%s"):format(head, #text - #head - #tail, tail)
end

--- Say how a check failed, or fail if it did not run, which no change to the code would mend.
---@param code integer
---@param stdout string
---@param stderr string
function describe_failure(code, stdout, stderr)
  if code == -1 or code == 126 or code == 127 then return nil, "the check could not be run: " .. head_and_tail(stderr) end
  return ("It now exits %d.\nstdout:\n%s\nstderr:\n%s"):format(code, head_and_tail(stdout), head_and_tail(stderr))
end
