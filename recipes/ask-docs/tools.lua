local MIN_QUOTE = 12 -- bytes; anything shorter is in every document

-- What a quotation may differ in: line breaks, Markdown's marks, the shape of quotes and letter case. Never digits or signs.
local function plain(text)
  text = re.replace(re.replace(text, "[*`]", ""), [=[["“”„'‘’]]=], "'")
  text = re.replace(text, [[[\s\p{Z}|]+]], " ")
  return re.replace(text, [[^ | $|([\p{Han}\p{Hiragana}\p{Katakana}。、，]) ]], "${1}"):lower()
end

-- Whether text has the quotation in whole words and numbers: "5 days" is not in "25 days", nor in "2.5 days".
local function holds(text, quote)
  local from, to = text:find(quote, 1, true)
  while from do
    local before, after = text:sub(math.max(1, from - 2), from - 1), text:sub(to + 1, to + 2)
    local starts_inside = quote:find("^%w") and before:find("%w$") or quote:find("^%d") and (before:find("%d[.,]$") or before:find("%-$"))
    local ends_inside = quote:find("%w$") and after:find("^'?%w") or quote:find("%d$") and after:find("^[.,]%d")
    if not starts_inside and not ends_inside then return true end
    from, to = text:find(quote, from + 1, true)
  end
  return false
end

-- The passage that has a quotation, or nil.
local function source_of(quote)
  local wanted = plain(quote)
  if #wanted < MIN_QUOTE then return nil end
  local query = '"' .. re.replace(quote, '["“”]', " ") .. '"'
  for _, passage in ipairs(tools.call("search_knowledge", { query = query, max_results = 20 })) do
    if holds(plain(passage.text), wanted) then return passage end
  end
  return nil
end

local function unfound(quote)
  return "this quotation is too short, or is in no document word for word: " .. md.text(quote)
end

--- Reject an answer with a quotation that no document has.
---@param answer table
function check_quotes(answer)
  for _, each in ipairs(answer.statements) do
    if not source_of(each.quote) then return nil, unfound(each.quote) .. " Copy it exactly, or leave its statement out." end
  end
  return true
end

--- Write the answer as Markdown, with the place where each quotation was found.
---@param answer table
function render_answer(answer)
  local parts = {}
  for i, each in ipairs(answer.statements) do
    local passage = source_of(each.quote)
    if not passage then return nil, unfound(each.quote) end
    local place = passage.file .. (passage.page and ", page " .. passage.page or "") .. (passage.heading and ", " .. passage.heading or "")
    parts[i] = ("%s\n\n> %s\n>\n> — %s"):format(md.text(each.statement), md.text(each.quote), md.text(place))
  end
  return #parts > 0 and table.concat(parts, "\n\n") or "Not found."
end
