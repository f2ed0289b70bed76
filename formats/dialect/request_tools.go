package dialect

import (
	"iter"
	"strings"
)

// tools yields the request's tools, however the dialect nests them.
func (r *Request) tools() iter.Seq[value] {
	return func(yield func(value) bool) {
		list := r.Body.Get("tools").Or(r.Body.Get("functions")).Or(r.Body.Get("toolConfig").Get("tools")).Or(r.Body.Get("parameters").Get("tools"))
		for _, entry := range list.Elements() {
			group := entry.Get("functionDeclarations").Or(entry.Get("function_declarations")).Or(entry.Get("tools"))
			if !group.Exists() && !yield(entry) {
				return
			}
			for _, tool := range group.Elements() {
				if !yield(tool) {
					return
				}
			}
		}
	}
}

func toolName(tool value) value {
	return tool.Get("function").Or(tool.Get("custom")).Or(tool.Get("toolSpec")).Or(tool).Get("name")
}

// OffersTools reports whether the request lists any tool.
func (r *Request) OffersTools() bool {
	for range r.tools() {
		return true
	}
	return false
}

// ToolNames returns the names of the tools that the request lists, and whether the model can have been given no others.
func (r *Request) ToolNames() (names map[string]bool, complete bool) {
	names = map[string]bool{}
	complete = !r.Body.Get("prompt").Has("id") && !r.Body.Get("mcp_servers").Exists() && !r.Body.Get("cachedContent").Exists()
	for tool := range r.tools() {
		name := toolName(tool)
		if name.HasText() {
			names[name.Text()] = true
		}
		if strings.Contains(tool.Get("type").Text(), "tool_search") || !name.HasText() && !addsNoFunctions(tool) {
			complete = false
		}
	}
	for _, item := range r.Body.Get("input").Elements() {
		if item.Has("tools") { // tools that an earlier turn loaded
			complete = false
		}
	}
	return names, complete && len(names) > 0
}

// addsNoFunctions knows the nameless entries among tools that bring no functions with them, as an MCP server does.
func addsNoFunctions(tool value) bool {
	switch kind := tool.Get("type").Text(); kind {
	case "file_search", "code_interpreter", "image_generation", "google_search":
		return true
	default:
		return strings.HasPrefix(kind, "web_search") || tool.Has("cachePoint") || tool.Has("googleSearch") || tool.Has("codeExecution")
	}
}

// ForcesTool reports whether the request leaves the model no choice but to call a tool.
func (r *Request) ForcesTool() bool {
	choice := r.Body.Get("tool_choice").Or(r.Body.Get("function_call")).Or(r.Body.Get("generation_config").Get("tool_choice"))
	if config := r.Body.Get("toolConfig").Or(r.Body.Get("tool_config")); config.Exists() {
		choice = config.Get("toolChoice").Or(config.Get("functionCallingConfig")).Or(config.Get("function_calling_config"))
	}
	choice = choice.Get("allowed_tools").Or(choice)
	mode := choice.Get("mode").Or(choice.Get("type")).Or(choice).Text()
	switch strings.ToLower(mode) {
	case "required", "any", "function", "tool", "custom":
		return true
	case "":
		return choice.Has("any") || choice.Has("tool") || toolName(choice).HasText()
	default:
		return false
	}
}
