-- Writes a report in each format. Paths come from a stranger and findings from a model, so each stays text.
local formats = {}

local function advice(finding) return finding.problem .. (finding.fix:find("%S") and "\nFix: " .. finding.fix or "") end

function formats.json(report) return report end

function formats.markdown(report)
  local lines = { "## Review: " .. (report.verdict == "pass" and "passed" or "rejected"), "", md.text(report.summary), "" }
  local function list(findings)
    for _, finding in ipairs(findings) do
      local place = finding.file and " " .. md.code(finding.file .. (finding.line > 0 and ":" .. finding.line or "")) or ""
      lines[#lines + 1] = ("- **%s**%s: %s"):format(finding.severity, place, md.text(finding.problem))
      if finding.fix:find("%S") then lines[#lines + 1] = "  Fix: " .. md.text(finding.fix) end
    end
  end
  list(report.findings)
  if #report.findings == 0 then lines[#lines + 1] = #report.unplaced == 0 and "No findings." or "No findings in the changed files." end
  if #report.unplaced > 0 then lines[#lines + 1] = "\nWithout a place in the diff, and not counted:\n" end
  list(report.unplaced)
  for _, skipped in ipairs({ { "binary", report.not_reviewed }, { "excluded", report.excluded } }) do
    if #skipped[2] > 0 then lines[#lines + 1] = "\nNot reviewed, because they are " .. skipped[1] .. ":\n" end
    for _, file in ipairs(skipped[2]) do lines[#lines + 1] = "- " .. md.code(file) end
  end
  return table.concat(lines, "\n")
end

local function percent_encoded(text, class)
  return (text:gsub(class, function(char) return ("%%%02X"):format(char:byte()) end))
end

-- The runner shows only ten annotations of a level, so the whole report comes first.
function formats.github(report, rejects)
  local lines = { formats.markdown(report), "" }
  for _, findings in ipairs({ report.findings, report.unplaced }) do
    for _, finding in ipairs(findings) do
      local level, place = "notice", ""
      if finding.file then
        level = rejects(finding) and "error" or "warning"
        place = "file=" .. percent_encoded(finding.file, "[%%\r\n:,]") .. (finding.line > 0 and ",line=" .. finding.line or "") .. ","
      end
      local line = ("::%s %stitle=review-diff (%s)::%s"):format(level, place, finding.severity, percent_encoded(advice(finding), "[%%\r\n]"))
      lines[#lines + 1] = line:gsub("%c", " "):gsub("##%[", "## [")
    end
  end
  return table.concat(lines, "\n")
end

-- In a message of SARIF, [text](target) is a link and {0} a placeholder.
local function message(text) return { text = text:gsub("[{}]", "%0%0"):gsub("%]%(", "] (") } end

local function locations(file, line)
  local artifact = { uri = percent_encoded(file, "[^%w/._~-]"), uriBaseId = "%SRCROOT%" }
  return { { physicalLocation = { artifactLocation = artifact, region = line > 0 and { startLine = line } or nil } } }
end

function formats.sarif(report, rejects)
  local results, notes, rules = {}, {}, {}
  for i, severity in ipairs({ "blocker", "major", "minor" }) do
    rules[i] = { id = severity, shortDescription = message("A " .. severity .. " finding of the review") }
  end
  for i, finding in ipairs(report.findings) do
    results[i] = {
      ruleId = finding.severity,
      level = rejects(finding) and "error" or "warning",
      message = message(advice(finding)),
      locations = locations(finding.file, finding.line),
    }
  end
  -- Code scanning refuses a result without a location.
  for i, finding in ipairs(report.unplaced) do
    notes[i] = { level = "note", message = message(finding.severity .. ", without a place in the diff: " .. advice(finding)) }
  end
  for _, skipped in ipairs({ { "binary", report.not_reviewed }, { "excluded", report.excluded } }) do
    for _, file in ipairs(skipped[2]) do
      notes[#notes + 1] = { level = "note", message = message("Not reviewed, because it is " .. skipped[1] .. "."), locations = locations(file, 0) }
    end
  end
  return {
    ["$schema"] = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
    version = "2.1.0",
    runs = { {
      tool = { driver = { name = "praison review-diff", rules = rules } },
      invocations = { { executionSuccessful = true, toolExecutionNotifications = notes } },
      results = results,
      properties = { verdict = report.verdict, summary = report.summary },
    } },
  }
end

return formats
