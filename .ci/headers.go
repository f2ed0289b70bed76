//go:build ignore

// Headers reports statements that hide in the header of an if or a switch, in
// the Go files that it is given. A header may declare the value that it tests,
// and do nothing else:
//
//	if err := f(); err != nil {     // good
//	if value, ok := m[key]; ok {    // good
//	if total += n; total > limit {  // an assignment, which a reader takes for part of the test
//	if n := len(s); isReady {       // not the value that is tested
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
)

func main() {
	status := 0
	files := token.NewFileSet()
	for _, path := range os.Args[1:] {
		if path == "--" { // keeps go run from taking the paths for source files of this program
			continue
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		for node := range ast.Preorder(file) {
			statement, tests := header(node)
			if statement != nil && !declaresTested(statement, tests) {
				fmt.Printf("%s: move this statement to a line of its own\n", files.Position(statement.Pos()))
				status = 1
			}
		}
	}
	os.Exit(status)
}

// header returns the statement in the header of an if or a switch, and what that if or switch tests.
func header(node ast.Node) (statement ast.Stmt, tests []ast.Node) {
	switch node := node.(type) {
	case *ast.IfStmt:
		for link := node; link != nil; link, _ = link.Else.(*ast.IfStmt) {
			tests = append(tests, link.Cond)
		}
		return node.Init, tests
	case *ast.TypeSwitchStmt:
		return node.Init, []ast.Node{node.Assign}
	case *ast.SwitchStmt:
		if node.Tag != nil {
			return node.Init, []ast.Node{node.Tag}
		}
		for _, clause := range node.Body.List {
			for _, condition := range clause.(*ast.CaseClause).List {
				tests = append(tests, condition)
			}
		}
		return node.Init, tests
	}
	return nil, nil
}

// declaresTested reports whether the statement is a := whose every expression gives a value that is tested.
func declaresTested(statement ast.Stmt, tests []ast.Node) bool {
	declaration, ok := statement.(*ast.AssignStmt)
	if !ok || declaration.Tok != token.DEFINE {
		return false
	}
	tested := 0
	for _, name := range declaration.Lhs {
		if mentions(tests, name.(*ast.Ident).Name) {
			tested++
		}
	}
	return tested >= len(declaration.Rhs)
}

func mentions(tests []ast.Node, name string) bool {
	for _, test := range tests {
		for node := range ast.Preorder(test) {
			if identifier, ok := node.(*ast.Ident); ok && identifier.Name == name {
				return true
			}
		}
	}
	return false
}
