package condition

import (
	"runtime"
	"testing"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
)

func TestAPatternOfManyRepeatsIsNotKeptAndStillMatches(t *testing.T) {
	literal := ast.NewExprFactory().NewLiteral(1, types.String(`^[a-z]{3,900}$`))
	made, err := compilePattern(ast.NewAST(literal, ast.NewSourceInfo(nil)), literal)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if matches(types.String("word"), made) != types.True || matches(types.String("no"), made) != types.False {
			t.Error("the pattern matches wrongly")
		}
		runtime.GC()
		if p := made.(*pattern); p.kept != nil || p.last.Value() != nil {
			t.Error("its program stays in memory")
		}
	}
}
