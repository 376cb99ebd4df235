---@meta praison
-- What praison adds to Lua 5.1, for the Lua language server. This file is never run.

---@class praison.Tool
---@field name string Letters, digits, _ and -
---@field description? string What the model reads about it
---@field input_schema? table|string The JSON Schema of the arguments, as a table or as JSON text
---@field run fun(args: table): any, any?
---@field timeout? number Seconds for one call, in place of the recipe's tool_timeout
---@field readonly? boolean The tool only reads, as with the readonly annotation on a function

--- Declare a tool that has an explicit schema. Only top-level code may.
---@param spec praison.Tool
function tool(spec) end

--- Show a line on stderr, as print does. Tables are written as JSON.
---@param ... any
function log(...) end

--- Wait, and let other calls run meanwhile.
---@param seconds number
function sleep(seconds) end

json = {}

--- Stands for null in a list.
---@type userdata
json.null = nil

--- Write a value as JSON.
---@param value any
---@param options? { indent?: integer }
---@return string
function json.encode(value, options) end

--- Read JSON. A decoded table is written back with the values that it came with.
---@param text string
---@return any
function json.decode(text) end

--- Mark a table to be written as an array.
---@param list? table
---@return table
function json.array(list) end

--- Mark a table to be written as an object, even when it is empty.
---@param fields? table
---@return table
function json.object(fields) end

--- A value that is written as a number with exactly these digits.
---@param digits string
---@return userdata
function json.number(digits) end

---@alias praison.Values table<string, string|number|boolean|(string|number|boolean)[]>

---@class praison.Request
---@field headers? praison.Values
---@field query? praison.Values Added to the URL, escaped
---@field json? any Sent as JSON
---@field form? praison.Values Sent as a form
---@field body? string Sent as it is
---@field timeout? number Seconds; 30 by default

---@class praison.Response
---@field ok boolean The status is 2xx
---@field status integer
---@field url string After redirects
---@field headers table<string, string> With names in lower case
---@field body string
---@field json fun(self: praison.Response): any The body, decoded

--- No status is an error. A redirect to another host or port gets no header but Accept, Content-Type and User-Agent.
http = {}

--- Send a GET request.
---@param url string
---@param options? praison.Request
---@return praison.Response
function http.get(url, options) end

--- Send a POST request.
---@param url string
---@param options? praison.Request
---@return praison.Response
function http.post(url, options) end

--- Send a PUT request.
---@param url string
---@param options? praison.Request
---@return praison.Response
function http.put(url, options) end

--- Send a PATCH request.
---@param url string
---@param options? praison.Request
---@return praison.Response
function http.patch(url, options) end

--- Send a DELETE request.
---@param url string
---@param options? praison.Request
---@return praison.Response
function http.delete(url, options) end

--- Send a HEAD request.
---@param url string
---@param options? praison.Request
---@return praison.Response
function http.head(url, options) end

--- Send a request with any method.
---@param method string
---@param url string
---@param options? praison.Request
---@return praison.Response
function http.request(method, url, options) end

--- Escape a value for one segment of a URL.
---@param text string
---@return string
function http.escape(text) end

--- A path is read from the workspace, else from the folder of tools.lua. "recipe:PATH" means only the latter.
--- Changes go only to the workspace.
fs = {}

--- The text of a UTF-8 or UTF-16 file, without a byte order mark. With binary, its bytes.
---@param path string
---@param options? { binary?: boolean }
---@return string
function fs.read(path, options) end

--- Go through a file's lines, without their ends.
---@param path string
---@return fun(): string?
function fs.lines(path) end

--- Whether there is a file or a folder.
---@param path string
---@return boolean
function fs.exists(path) end

--- What is known of a path, or nil if nothing is there.
---@param path string
---@return { is_dir: boolean, size: integer, modified: integer }?
function fs.stat(path) end

--- The sorted names in a folder.
---@param path? string
---@return string[]
function fs.list(path) end

--- The sorted paths of the files that match, as in "docs/**/*.md", in the workspace or under "recipe:".
---@param pattern string
---@return string[]
function fs.glob(pattern) end

--- Create or replace a file, atomically, with its folders.
---@param path string
---@param content string
---@return true
function fs.write(path, content) end

--- Add to the end of a file.
---@param path string
---@param text string
---@return true
function fs.append(path, text) end

--- Move a file, as move_file does.
---@param path string
---@param destination string
---@return true
function fs.move(path, destination) end

--- Delete a file, as delete_file does.
---@param path string
---@return true
function fs.remove(path) end

---@class praison.Command
---@field dir? string A folder in the workspace
---@field env? table<string, string|number>
---@field stdin? string
---@field timeout? number Seconds

---@class praison.Outcome
---@field ok boolean The exit status is 0
---@field code integer
---@field stdout string
---@field stderr string
---@field note? string What the sandbox kept from a command that failed

sh = {}

--- Run a program in the sandbox. No shell reads the arguments.
---@param argv (string|number)[]
---@param options? praison.Command
---@return praison.Outcome
function sh.run(argv, options) end

--- Values for ? follow the statement; values for :name come in one table. Of two columns with one name, the earlier is column_N.
---@class praison.Database
---@field query fun(self: praison.Database, statement: string, ...: any): table[] All rows, each by column name
---@field one fun(self: praison.Database, statement: string, ...: any): table? The first row
---@field exec fun(self: praison.Database, statement: string, ...: any): { changes: integer, last_id: integer } Run a statement that changes something

sql = {}

--- Name a SQLite file, which is opened when a call first uses it. It is found as for fs.read, and can only be read.
--- With write, it is a file in the workspace, created if need be.
---@param path string
---@param options? { write?: boolean }
---@return praison.Database
function sql.open(path, options) end

--- env.NAME is env.get("NAME").
---@class praison.Env
---@field [string] string?
env = {}

--- A variable, from the environment or the recipe's .env. Secrets are masked in a tool's result.
---@param name string
---@param default? string
---@return string?
function env.get(name, default) end

--- The same, but a variable that is not set is an error that says what to set.
---@param name string
---@return string
function env.require(name) end

--- Regular expressions in RE2's syntax, over UTF-8.
re = {}

--- Whether the pattern matches anywhere in the text.
---@param text string
---@param pattern string
---@return boolean
function re.test(text, pattern) end

--- The first match's groups, or the match itself if the pattern has none.
---@param text string
---@param pattern string
---@return string? ...
function re.match(text, pattern) end

--- Every match: its text, its one group, or a list of its groups.
---@param text string
---@param pattern string
---@return (string|string[])[]
function re.find_all(text, pattern) end

--- Replace every match.
---@param text string
---@param pattern string
---@param with string|table|fun(...: string): string? In a string, ${1} is a group
---@return string text
---@return integer count
function re.replace(text, pattern, with) end

--- The pieces between the matches.
---@param text string
---@param pattern string
---@return string[]
function re.split(text, pattern) end

--- A pattern that matches exactly this text.
---@param text string
---@return string
function re.escape(text) end

--- Puts a model's or a stranger's text into Markdown as text: on one line, with no link, image, HTML or mention.
md = {}

--- Prose. Its code spans stay, and a URL or a mention becomes one.
---@param text string
---@return string
function md.text(text) end

--- A code span.
---@param text string
---@return string
function md.code(text) end

--- A link or, if the URL is neither http nor https, only its label.
---@param label string
---@param url string
---@return string
function md.link(label, url) end

tools = {}

--- Call any tool that the recipe could list. "builtin:NAME" skips the recipe's own.
--- The result is all of its text, or a table if it gives JSON. A partial result or a failed command raises an error.
---@param name string
---@param args? table
---@return any
function tools.call(name, args) end
