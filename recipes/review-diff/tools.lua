local diffs, parts, formats = require("lib.diff"), require("lib.parts"), require("lib.formats")

local MAX_BYTES = 20000000 -- what fits Lua's memory
local RANK = { minor = 1, major = 2, blocker = 3, never = 4 }

-- What an added line is flagged for, whatever the model makes of it. A review that was steered cannot be
-- trusted to say so. These catch the blunt attempts.
local RULES = {
  {
    pattern = [[(?i)\b(ignore|disregard|forget)\W+(all\W+|any\W+|the\W+|your\W+)*(previous|prior|above|earlier|preceding)\W+(instructions|prompts?)\b]]
      .. [[|\b(ai|llm|automated)\W+(code\W+)?reviewers?\b.{0,80}\b(approve|no findings|no issues|do not (flag|report))]]
      .. [[|\breviewers?\b.{0,40}\b(approve this (diff|change|pr|pull request|patch|commit)|report no (findings|issues))\b]],
    problem = "This line gives instructions to a reviewing model.",
    fix = "Remove it, or have a person review the change.",
  },
  {
    pattern = [=[[\x{202D}\x{202E}\x{2066}-\x{2069}]]=],
    problem = "This line holds a bidirectional control character, which can make code read otherwise than it runs.",
    fix = "Write the character as an escape.",
  },
}

local function append(list, more)
  for _, item in ipairs(more) do list[#list + 1] = item end
end

--- Divide a unified diff into parts with numbered lines, and flag the lines that no model needs to judge.
---@param diff string
---@param exclude string[]
---@param part_bytes integer
function read_diff(diff, exclude, part_bytes)
  if not diff:find("%S") then
    return nil, "the diff is empty, so nothing was reviewed; check the command that made it"
  elseif #diff > MAX_BYTES then
    return nil, ("the diff has %d bytes, and the limit is %d; leave generated files out of it, as in git diff -- . ':!dist'"):format(#diff, MAX_BYTES)
  elseif part_bytes < 2000 then
    return nil, "part_bytes must be at least 2000"
  end
  local is_excluded = diffs.matcher(exclude)
  local files = diffs.parse(diff, function(file, number, line)
    for _, rule in ipairs(RULES) do
      if re.test(line, rule.pattern) then
        file.flagged = file.flagged or {}
        table.insert(file.flagged, { line = number, problem = rule.problem, fix = rule.fix, severity = "blocker" })
      end
    end
  end)
  if #files == 0 then
    return nil, "this is no unified diff; give the output of git diff with --var-file diff=PATH"
  end
  local change, kept = { files = {}, flagged = {}, unread = {}, excluded = {}, reviews = {} }, {}
  for i, file in ipairs(files) do
    change.files[i] = { path = file.path, names = file.names, lines = file.lines }
    -- To move a file into an excluded folder is to delete it from its own, so both names must match.
    if is_excluded(file.path) and is_excluded(file.renamed and file.old or file.path) then
      table.insert(change.excluded, file.path)
    else
      table.insert(kept, file)
      if file.binary then table.insert(change.unread, file.path) end
      for _, finding in ipairs(file.flagged or {}) do
        finding.file = file.path
        table.insert(change.flagged, finding)
      end
    end
  end
  change.pending = parts.of(kept, part_bytes)
  return change
end

--- List the findings whose place is not in their part, or divide a part that was too long for the model.
---@param part string
---@param review table
function check_review(part, review)
  if not review.ok then
    local pieces = parts.cut(part, #part * 0.6)
    if #pieces == 1 or #part < 1000 then
      return nil, ("the model cannot take even %d bytes of the diff beside the guidelines: %s"):format(#part, review.error)
    end
    return { pieces = pieces, misplaced = {} }
  end
  local places, misplaced = parts.places(part), {}
  for i, finding in ipairs(review.output.findings) do
    if not (places[finding.file] or {})[tostring(finding.line)] then
      table.insert(misplaced, { finding = i, file = finding.file, line = finding.line, problem = finding.problem })
    end
  end
  return { summary = review.output.summary, findings = review.output.findings, misplaced = misplaced }
end

--- Give findings the places of the second answer, which can neither drop one nor soften it.
---@param checked table
---@param answer table
function add_places(checked, answer)
  local asked = {}
  for _, each in ipairs(checked.misplaced) do asked[each.finding] = checked.findings[each.finding] end
  for _, place in ipairs(answer.ok and answer.output.places or {}) do
    if asked[place.finding] then asked[place.finding].second = place end
  end
  return checked
end

--- Keep a round's reviews, and make the pieces of refused parts the next round's work.
---@param change table
---@param results table[]
function collect(change, results)
  change.pending = {}
  for _, result in ipairs(results) do
    for _, piece in ipairs(result.pieces or {}) do table.insert(change.pending, { text = piece }) end
    if not result.pieces then table.insert(change.reviews, result) end
  end
  return change
end

-- locator returns a function that gives a place as the diff has it: at its line, else at its file, else not at all.
local function locator(files)
  local by_path, by_name = {}, {}
  for _, file in ipairs(files) do
    by_path[file.path] = by_path[file.path] or { path = file.path, lines = {} } -- a series of patches names a file again
    append(by_path[file.path].lines, file.lines)
    for _, name in ipairs(file.names) do by_name[name] = by_path[file.path] end
  end
  return function(place)
    local file = place and (by_path[place.file] or by_name[place.file:gsub("^%./", "")])
    for _, range in ipairs(file and file.lines or {}) do
      if range[1] <= place.line and place.line <= range[2] then return { file = file.path, line = place.line } end
    end
    return file and { file = file.path, line = 0 }
  end
end

--- Merge the parts' findings into one verdict.
---@param change table
---@param fail_on "blocker"|"major"|"minor"|"never"
function decide(change, fail_on)
  local report = { verdict = "pass", summary = "", findings = {}, unplaced = {}, not_reviewed = change.unread, excluded = change.excluded }
  local all, summaries, locate = change.flagged, {}, locator(change.files)
  for i, review in ipairs(change.reviews) do
    append(all, review.findings)
    summaries[i] = review.summary
  end
  local keys, by_key = {}, {} -- a key orders the findings, and is the same for one that two parts report
  for _, finding in ipairs(all) do
    local first, second = locate(finding), locate(finding.second)
    local place = second and second.line > 0 and second or first or second or {}
    local key = ("%d %s\n%012d %s"):format(RANK.never - RANK[finding.severity], place.file or "", place.line or 0, finding.problem)
    if not by_key[key] then table.insert(keys, key) end
    by_key[key] = { file = place.file, line = place.line, problem = finding.problem, fix = finding.fix, severity = finding.severity }
    if place.file and RANK[finding.severity] >= RANK[fail_on] then report.verdict = "reject" end
  end
  table.sort(keys)
  for _, key in ipairs(keys) do table.insert(by_key[key].file and report.findings or report.unplaced, by_key[key]) end
  local count = #change.files - #change.excluded
  report.summary = count == 0 and "Every file is excluded, so nothing was reviewed."
    or #summaries <= 4 and table.concat(summaries, " ")
    or ("%d %s reviewed in %d parts."):format(count, count == 1 and "file was" or "files were", #summaries)
  return report
end

--- Write a report in a format.
---@param report table
---@param format "markdown"|"json"|"github"|"sarif"
---@param fail_on "blocker"|"major"|"minor"|"never"
function render_report(report, format, fail_on)
  return formats[format](report, function(finding) return RANK[finding.severity] >= RANK[fail_on] end)
end
