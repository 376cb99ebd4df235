-- Reads a unified diff into files. A file's text is what the model sees: each line is a label, a bar, and the diff's own words.
local diff = {}

local MAX_ROW = 1000 -- bytes; a longer line goes on in further rows, so that a part can end inside it
local ESCAPES = { a = "\a", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t", v = "\v" }

-- unquoted undoes Git's quoting of a path.
local function unquoted(name)
  local inner = name:match('^"(.*)"$')
  return inner and (inner:gsub("\\(.)([0-7]?[0-7]?)", function(first, rest)
    if first:find("[0-3]") and #rest == 2 then return string.char(tonumber(first .. rest, 8)) end
    return (ESCAPES[first] or first) .. rest
  end)) or name
end

local function name_side(file, side, header)
  header = header:gsub("\t.*", "")
  if header == "/dev/null" or file.renamed then return end
  file[side] = unquoted(header):gsub(file.prefix, "")
  file.names[#file.names + 1] = unquoted(header)
end

-- name_both reads "a/x b/x". A name may hold spaces, so only equal lengths tell the two apart; later lines name the others.
local function name_both(file, names)
  local half = math.floor(#names / 2)
  local old, new = names:sub(1, half), names:sub(half + 2)
  file.prefix = old == new and "^" or "^[abciow12]/" -- diff.noprefix and diff.mnemonicPrefix
  name_side(file, "new", names:sub(half + 1, half + 1) == " " and new or names)
end

local function add_row(rows, label, line)
  local from = 1
  repeat
    local to = from + MAX_ROW
    while to <= #line and to > from + MAX_ROW - 3 and line:sub(to, to):find("[\128-\191]") do to = to - 1 end
    rows[#rows + 1] = label .. (from == 1 and "|" or "|" .. line:sub(1, 1)) .. line:sub(from, to - 1)
    from = to
  until from > #line
end

-- Only a newline is followed by a bar, so after any other break a line could pass for the prompt's own words.
local function without_breaks(text)
  return re.replace(text, [=[[\r\v\f\x{85}\x{2028}\x{2029}]]=], "<line break>")
end

--- parse returns the files, each with path, old, names, lines (ranges in the new file), binary and text.
--- It calls on_added(file, number, line) for each added line.
function diff.parse(text, on_added)
  text = without_breaks((re.replace(text, [[\x1b\[[0-9;]*m]], ""):gsub("\r\n", "\n"):gsub("\n$", "")))
  local files, file, rows, held = {}, nil, {}, nil
  local number, old_left, new_left, in_data = 0, 0, 0, false
  local function start()
    rows, in_data = file and {} or rows, false -- what precedes the first file, such as a commit's message, goes with it
    file = { rows = rows, names = {}, lines = {}, prefix = "^[ab]/" }
    files[#files + 1] = file
  end
  local function header_is_open() return file and #file.lines == 0 and not file.binary end

  for line in (text .. "\n"):gmatch("([^\n]*)\n") do
    local mark, old_header = line:sub(1, 1), held
    held = nil
    if (old_left > 0 or new_left > 0) and (" +-\\"):find(mark, 1, true) then -- within a hunk, where "+++" and "@@" are content
      local label = ""
      if mark == "+" then on_added(file, number, line) end
      if mark ~= "+" and mark ~= "\\" then old_left = old_left - 1 end
      if mark ~= "-" and mark ~= "\\" then
        label, file.lines[#file.lines][2], number, new_left = tostring(number), number, number + 1, new_left - 1
      end
      add_row(rows, label, line)
    else
      old_left, new_left = 0, 0
      local old, first, new = line:match("^@@ %-%d+,?(%d*) %+(%d+),?(%d*) @@")
      if first then
        if not file then start() end
        number, old_left, new_left = tonumber(first), tonumber(old) or 1, tonumber(new) or 1
        file.lines[#file.lines + 1] = { number, number - 1 }
        add_row(rows, "", line)
      elseif line:find("^diff %-%-git ") then
        start()
        file.git = true
        name_both(file, line:sub(12))
      elseif line:find("^@@@+ %-%d") then
        error("this is a merge's combined diff; compare two commits, as in git diff HEAD^ HEAD", 0)
      elseif old_header and line:find("^%+%+%+ ") then
        rows[#rows] = nil
        if not (header_is_open() and file.git) then start() end
        name_side(file, "old", old_header)
        name_side(file, "new", line:sub(5))
      elseif line:find("^Binary files .* differ$") or file and line == "GIT binary patch" then
        if not (header_is_open() and file.git) then -- diff -r gives a binary file no header of its own
          start()
          name_side(file, "old", line:match("^Binary files (.*) and ") or "")
          name_side(file, "new", line:match(" and (.*) differ$") or "")
        end
        file.binary, in_data = true, line == "GIT binary patch"
        add_row(rows, "", "a binary file, which is not shown")
      elseif not in_data and not line:find("^index %x+%.%.") then -- those hashes change with a rebase, which the reply cache must outlast
        local verb, side, name = line:match("^(%l+) (%l+) (.*)")
        if header_is_open() and (verb == "rename" or verb == "copy") then
          file[side == "from" and "old" or "new"], file.renamed = unquoted(name), true
        end
        held = line:match("^%-%-%- (.*)")
        add_row(rows, "", line)
      end
    end
  end

  for _, each in ipairs(files) do
    each.path = each.new or each.old or ""
    local shown = without_breaks(each.path):gsub("\n", "<line break>")
    each.names[#each.names + 1] = shown
    each.names[#each.names + 1] = each.old
    each.text = "file|" .. shown .. "\n" .. table.concat(each.rows, "\n") .. "\n"
  end
  return files
end

--- matcher returns a test of paths against globs, which are read as in .gitignore.
function diff.matcher(globs)
  local patterns = {}
  for i, glob in ipairs(globs) do
    if glob:find("^!") then error("exclude: " .. glob .. " cannot bring a file back; narrow the other globs", 0) end
    local depth = 0
    local body = re.replace(glob:gsub("^%.?/", ""):gsub("/$", ""), [=[\*\*/|\*\*|\[[^\]]+\]|\\?.]=], function(token)
      depth = depth + (token == "{" and 1 or token == "}" and -1 or 0)
      if token:find("^%[.") then return (token:gsub("^%[!", "[^")) end
      local special = { ["**/"] = "(.*/)?", ["**"] = ".*", ["*"] = "[^/]*", ["?"] = "[^/]", ["{"] = "(", ["}"] = ")", [","] = depth > 0 and "|" }
      return special[token] or re.escape((token:gsub("^\\(.)", "%1")))
    end)
    patterns[i] = (glob:find("/.") and "(?s)^" or "(?s)(^|/)") .. body .. "(/|$)"
    if not pcall(re.test, "", patterns[i]) then error("exclude: " .. glob .. " is not a valid glob", 0) end
  end
  return function(path)
    for _, pattern in ipairs(patterns) do
      if re.test(path, pattern) then return true end
    end
    return false
  end
end

return diff
