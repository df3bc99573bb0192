// Checks a ledger with Go's own transparency-log packages: check URL KEY OLD-CHECKPOINT INDEX ENTRY
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	check("input", err)
	return value
}

func check(what string, err error) {
	if err != nil {
		log.Fatalf("%s: %v", what, err)
	}
}

type ledger string

func (url ledger) get(path string) []byte {
	return must(io.ReadAll(must(http.Get(string(url) + "/" + path)).Body))
}

func (ledger) Height() int                     { return 8 }
func (ledger) SaveTiles([]tlog.Tile, [][]byte) {}

func (url ledger) ReadTiles(tiles []tlog.Tile) (data [][]byte, err error) {
	for _, tile := range tiles {
		// C2SP's paths leave out the height.
		data = append(data, url.get(strings.Replace(tile.Path(), "tile/8/", "tile/", 1)))
	}
	return data, nil
}

func open(checkpoint []byte, key string) tlog.Tree {
	opened, err := note.Open(checkpoint, note.VerifierList(must(note.NewVerifier(key))))
	check("checkpoint", err)
	lines := strings.Split(opened.Text, "\n")
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

func main() {
	url, key, index := ledger(os.Args[1]), os.Args[2], must(strconv.ParseInt(os.Args[4], 10, 64))
	old, tree := open([]byte(os.Args[3]), key), open(url.get("checkpoint"), key)
	hashes := tlog.TileHashReader(tree, url)
	leaf := tlog.RecordHash([]byte(os.Args[5]))
	check("inclusion", tlog.CheckRecord(must(tlog.ProveRecord(tree.N, index, hashes)), tree.N, tree.Hash, index, leaf))
	check("consistency", tlog.CheckTree(must(tlog.ProveTree(tree.N, old.N, hashes)), tree.N, tree.Hash, old.N, old.Hash))
	fmt.Printf("entry %d is in %d, which extends %d\n", index, tree.N, old.N)
}
