-- Divides a diff into parts for the model. Where a part ends depends on its own files and their neighbours, never on
-- how much came before, so after a push the other parts are the same requests and come from the reply cache.
local parts = {}

local MAX_FILES = 8

--- cut divides a text into pieces of at most limit bytes: before a file or a hunk if it can, else between rows.
--- Each piece starts with its file's name.
function parts.cut(text, limit)
  local blocks, block = {}, nil
  for row in text:gmatch("[^\n]*\n") do
    local names, hunk = row:find("^file|"), row:find("^|@@ ")
    if names or hunk and block.has_hunk then
      block = { name = names and row or block.name, size = 0 }
      blocks[#blocks + 1] = block
    end
    block[#block + 1], block.size, block.has_hunk = row, block.size + #row, block.has_hunk or hunk
  end
  local pieces, rows, size = {}, {}, 0
  local function make_room(needed)
    if #rows > 1 and size + needed > limit then
      pieces[#pieces + 1], rows, size = table.concat(rows), {}, 0
    end
  end
  for _, each in ipairs(blocks) do
    make_room(each.size)
    for _, row in ipairs(each) do
      make_room(#row)
      if #rows == 0 and row ~= each.name then rows, size = { each.name }, #each.name end
      rows[#rows + 1], size = row, size + #row
    end
  end
  pieces[#pieces + 1] = table.concat(rows)
  return pieces
end

-- closeness says how much two neighbouring paths belong together: by the folders that they share, and then by a hash.
local function closeness(before, path)
  local PRIME = 67108859 -- its square is exact in a float
  local shared, same, hash = 0, true, 1
  for i = 1, #path do
    local byte = path:byte(i)
    same, hash = same and byte == before:byte(i), (hash * hash + byte * 40503) % PRIME
    if same and byte == 47 then shared = shared + 1 end
  end
  return shared + hash * hash % PRIME / PRIME
end

--- of divides a list of files at its weakest link, again and again, until each group is small enough.
function parts.of(files, limit)
  local texts, ends, links, found = {}, { [0] = 0 }, {}, {}
  for i, file in ipairs(files) do
    texts[i], ends[i], links[i] = file.text, ends[i - 1] + #file.text, closeness(i > 1 and files[i - 1].path or "", file.path)
  end
  local function divide(first, last)
    if first == last or last - first < MAX_FILES and ends[last] - ends[first - 1] <= limit then
      for _, piece in ipairs(parts.cut(table.concat(texts, "", first, last), limit)) do found[#found + 1] = { text = piece } end
      return
    end
    local weakest = first + 1
    for i = weakest, last do
      if links[i] < links[weakest] then weakest = i end
    end
    divide(first, weakest - 1)
    return divide(weakest, last)
  end
  if #files > 0 then divide(1, #files) end
  return found
end

--- places returns, for each file of a part, the set of its line numbers. 0 stands for the whole file.
function parts.places(text)
  local files, lines = {}, nil
  for label, rest in text:gmatch("([^|\n]*)|([^\n]*)\n") do
    if label == "file" then
      lines = files[rest] or { ["0"] = true }
      files[rest] = lines
    else
      lines[label] = true
    end
  end
  return files
end

return parts
