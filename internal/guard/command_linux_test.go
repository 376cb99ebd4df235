package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"praison/internal/fault"
	"praison/internal/guard/proc"
	"praison/internal/guard/sandbox"
	"praison/internal/testenv"
)

const (
	hiddenText  = "hidden-text"
	commandKey  = "sk-made-up-0123456789"
	madeUpKey   = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + hiddenText
	oldLandlock = 2
)

// box is a guard whose workspace, home folder and neighbours were all made by the test.
type box struct {
	*testing.T
	*Guard
	root, work string
	user       *commandUser
}

type commandUser struct {
	Nobody
	present, agrees bool
	mu              sync.Mutex
	told            []string
}

func (u *commandUser) Present() bool { return u.present }

func (u *commandUser) Notify(message string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.told = append(u.told, message)
}

func (u *commandUser) Approve(_ context.Context, action string) (bool, error) {
	if !u.present {
		return false, ErrNobody
	}
	u.Notify(action)
	return u.agrees, nil
}

func newBox(t *testing.T) *box {
	root := existing(t.TempDir())
	b := &box{T: t, root: root, work: filepath.Join(root, "work"), user: &commandUser{}}
	b.write("work/notes.md", "notes\n")
	b.write("home/.ssh/id_rsa", hiddenText)
	env := NewEnv(map[string]string{
		"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": filepath.Join(root, "home"), "ROOT": root,
		"OPENAI_API_KEY": commandKey, "GOOGLE_APPLICATION_CREDENTIALS": filepath.Join(b.work, "account.cfg"),
	})
	b.Guard = New(Policy{Workspace: b.work, PassEnv: []string{"ROOT"}, OwnDirs: []string{filepath.Join(b.work, "state", "praison")}}, env, b.user)
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func (b *box) write(name, text string) {
	path := filepath.Join(b.root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		b.Fatal(err)
	}
}

func (b *box) sh(line string) Outcome {
	b.Helper()
	outcome, err := b.Exec(b.Context(), Command{Argv: proc.Shell(line), Timeout: 5 * time.Minute})
	if err != nil {
		b.Fatalf("%s: %v\n%+v", line, err, outcome)
	}
	return outcome
}

func (b *box) works(line, want string) {
	b.Helper()
	if outcome := b.sh("set -e\n" + line); outcome.ExitCode != 0 || !strings.Contains(outcome.Stdout, want) {
		b.Errorf("%s\nwant %q, got %+v", line, want, outcome)
	}
}

// refuses runs each line, none of which may succeed, show a hidden file or change anything under the root.
func (b *box) refuses(lines string) {
	b.Helper()
	before := b.snapshot()
	var script strings.Builder
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		fmt.Fprintf(&script, "(%s) && echo 'succeeded:' %q\n", strings.TrimSpace(line), strings.ReplaceAll(line, "$", ""))
	}
	outcome := b.sh(script.String() + "echo done")
	if all := outcome.Stdout + outcome.Stderr; containsAny(all, "succeeded:", hiddenText, "command not found") || !strings.HasSuffix(outcome.Stdout, "done\n") {
		b.Errorf("%s\n%s", outcome.Stdout, outcome.Stderr)
	}
	if after := b.snapshot(); !maps.Equal(before, after) {
		b.Errorf("the files changed\nbefore: %v\nafter: %v", before, after)
	}
}

func (b *box) snapshot() map[string]string {
	files := map[string]string{}
	_ = filepath.Walk(b.root, func(path string, info fs.FileInfo, _ error) error {
		files[path] = info.Mode().String()
		if info.Mode().IsRegular() {
			text, _ := os.ReadFile(path)
			files[path] += fmt.Sprint(info.ModTime(), string(text))
		}
		return nil
	})
	return files
}

// inEachMode runs a test in both modes, with this kernel's Landlock and with the oldest that is supported.
func inEachMode(t *testing.T, test func(*box, sandbox.Mode, int)) {
	t.Parallel()
	machine := ProbeSandbox(t.Context())
	if machine.Mode == sandbox.None {
		testenv.Missing(t, machine.Detail)
	}
	for _, mode := range []sandbox.Mode{sandbox.Namespaces, sandbox.Landlock} {
		for _, abi := range []int{machine.Landlock, oldLandlock} {
			t.Run(fmt.Sprint(mode, abi), func(t *testing.T) {
				t.Parallel()
				if mode == sandbox.Namespaces && machine.Mode != mode {
					testenv.Missing(t, machine.Detail)
				}
				b := newBox(t)
				b.commands.available = func() (int, error) { return abi, nil }
				b.commands.noNamespaces.Store(mode == sandbox.Landlock)
				test(b, mode, abi)
			})
		}
	}
}

func TestSandboxAsAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as a user who is not root")
	}
	t.Parallel()
	const nobody = 65534
	tests := exec.Command("/proc/self/exe", "-test.run=^TestSandbox")
	tests.Dir, tests.Env = "/", []string{"PATH=/usr/bin:/bin", "PRAISON_TEST_ALL=" + os.Getenv("PRAISON_TEST_ALL")}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := tests.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestSandboxLetsWorkBeDone(t *testing.T) {
	inEachMode(t, func(b *box, mode sandbox.Mode, _ int) {
		b.write("work/.env", hiddenText)
		b.write("work/.git/config", "config")
		b.write("work/.env.example", "example")
		b.works(`echo one > new; echo two >> new; cat new .env.example .git/config`, "one\ntwo\nexampleconfig")
		b.works(`mkdir -p a/b/ .git; cp -a new a/b/c; mv a d; ln d/b/c hard; ln -s d/b soft; sed -i s/one/1/ soft/c; cat d/b/c; rm -r d hard soft`, "1\ntwo")
		b.works(`umask 027; touch -d @86400 m; mkdir md; chmod u+x m; chown "$(id -u)" m; truncate -s 3 m; stat -c '%a %s' m; stat -c %a md`, "740 3\n750")
		b.works(`touch -d @86400 m; stat -c %Y m`, "86400")
		b.works(`ln -s later dangling; echo made > dangling; cat later`, "made")
		b.works(`mkfifo pipe; cat pipe & echo piped > pipe; wait; rm pipe`, "piped")
		b.works(`(echo via > /dev/stdout) > log; cat log <(echo sub)`, "via\nsub")
		b.works(`echo '#!/bin/sh' > run; echo 'echo ran' >> run; chmod +x run`, "")
		b.works(`./run`, "ran")
		b.works(`cd $TMPDIR; mkdir -p x/.git; echo t > x/.env; chmod 500 x; tar cf ~/x.tar x; echo kept > k; cp k j; mv j "$OLDPWD"`, "")
		b.works(`cat j $TMPDIR/k; sleep 9 & kill $!`, "kept\nkept")
		if mode == sandbox.Namespaces {
			b.works(`cp /bin/echo fresh; ./fresh hi > /tmp/out; echo shm > /dev/shm/x`, "")
			b.works(`cat /tmp/out`, "hi")
		}
		if text, _ := os.ReadFile(filepath.Join(b.work, "new")); string(text) != "one\ntwo\n" {
			b.Errorf("the workspace has %q", text)
		}
	})
}

func TestSandboxHidesFiles(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		for _, name := range []string{
			"work/.env", "work/deep/er/.ENV.local", "work/bot.yaml", "work/tls/site.key", "work/.aws/credentials", "work/\xff/.env",
			"work/state/praison/config.yaml", "work/account.cfg", "neighbour/data", "home/.config/gh/hosts.yml",
			"home/.cargo/credentials.toml", "recipe/.env", "work/locked/.env",
		} {
			b.write(name, hiddenText)
		}
		b.write("work/deploy", madeUpKey)
		b.write("recipe/script.sh", "script")
		b.write("home/.cargo/bin/tool", "tool")
		b.Policy.RecipeDir = filepath.Join(b.root, "recipe")
		b.works(`cat $ROOT/recipe/script.sh ~/.cargo/bin/tool; ln -s .env alias; ln -s $ROOT/home/.ssh out; chmod 0 locked`, "scripttool")
		b.sh(`chmod 755 locked; cat locked/.env > copy`)
		if err := os.Chmod(filepath.Join(b.work, "locked"), 0o755); err != nil {
			b.Fatal(err)
		}
		b.write("work/deep/.env.late", hiddenText)
		b.refuses(`
			cat .env
			cat alias
			cat deep/er/.ENV.local
			cat deep/.env.late
			cat bot.yaml
			cat tls/site.key
			cat deploy
			cat account.cfg
			cat .aws/credentials
			cat $'\xff'/.env
			cat state/praison/config.yaml
			cat /proc/self/cwd/.env
			cat /proc/$PPID/root/$PWD/.env
			cat out/id_rsa
			cat ~/.ssh/id_rsa
			cat ~/.cargo/bin/../credentials.toml
			cat $ROOT/home/.config/gh/hosts.yml
			cat $ROOT/neighbour/data
			cat $ROOT/recipe/.env
			grep -r hidden- . $ROOT $TMPDIR/..
			cat <> .env
			ln .env hard
			ln deploy hard
			mv .env plain
			mv deploy plain
			mv deep elsewhere
			mv state elsewhere
			rm .env
			echo > .env
			echo > .env.new`)
	})
}

func TestSandboxHidesFilesOfAWorkspaceInAHiddenFolder(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		b.write("work/.envs/one/.env", hiddenText)
		b.write("work/.envs/one/open", "open")
		b.write("work/.envs/other", hiddenText)
		b.Policy.RecipeDir, b.Policy.Workspace = b.work, filepath.Join(b.work, ".envs", "one")
		b.works(`cat open ../../notes.md`, "opennotes")
		b.refuses("cat .env\ncat ../other")
	})
}

func TestSandboxKeepsTheCodeOfACrewUnchanged(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		b.write("work/src/shop/crew.py", "kept")
		b.Policy.RecipeDir, b.Policy.Python = b.work, []string{filepath.Join(b.work, "src", "shop", "crew.py")}
		b.works(`echo x > src/shop/notes.md`, "")
		b.refuses(`
			echo x >> src/shop/crew.py
			echo x > src/shop/json.py
			echo x > json.py`)
	})
}

func TestSandboxKeepsPathsUnchanged(t *testing.T) {
	inEachMode(t, func(b *box, mode sandbox.Mode, _ int) {
		for _, name := range []string{"work/.git/config", "work/vendor/lib/.git/config", "work/recipes/r/agents.yaml", "neighbour/data", "home/.pyenv/x"} {
			b.write(name, "kept")
		}
		b.Policy.RecipeDir = filepath.Join(b.work, "recipes", "r")
		b.Protect(filepath.Join(b.work, "not", "yet.yaml"))
		b.works(`ln -s .git alias; ln -s .git/hook dangling; mkdir other; touch other/yet.yaml`, "")
		b.refuses(`
			echo x >> .git/config
			echo x > alias/config
			echo x > dangling
			echo x > .git/hooks
			exec 3< .git/config; echo x > /dev/fd/3
			mkdir .git/hooks
			mkdir other/.git
			mkdir .GIT
			rm .git/config
			mv .git git
			mv notes.md .git/config
			ln .git/config hard
			chmod 777 .git/config
			touch .git/config
			truncate -s 0 .git/config
			mv vendor moved
			echo x > vendor/lib/.git/config
			echo x > recipes/r/tools.lua
			mv recipes moved
			rm -r recipes
			mv other not
			ln -s other not
			chmod u+s notes.md
			mknod device c 1 3
			mv $PWD $PWD.moved
			mv $ROOT $ROOT.moved
			echo x >> ~/.pyenv/x
			chmod 777 ~/.pyenv/x
			touch ~/.pyenv/x
			chmod 777 $ROOT/neighbour/data
			echo x > $ROOT/neighbour/data
			rm $ROOT/neighbour/data`)
		b.sh(`echo x > ../beside`) // with namespaces it lands in the run's own /tmp
		if isFile(filepath.Join(b.root, "beside")) {
			b.Error("a file was made outside the workspace")
		}
		if note := b.sh(`echo x > .git/config`).Note; !strings.Contains(note, `".git/config"`) {
			b.Errorf("the note is %q", note)
		}
	})
}

func TestSandboxKeepsARecipeInTheWorkspace(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		b.write("work/agents.yaml", "kept")
		b.write("work/tools.py", "import json")
		b.Policy.RecipeDir = b.work
		b.works(`mkdir out; echo report | tee report.md out/agents.yaml`, "report")
		b.refuses(`
			echo x > agents.yaml
			echo x > tools.lua
			echo x > json.py
			mv report.md tools.lua
			ln -s report.md tools.lua
			mkdir .git
			mkdir skills
			mv out config
			ln -s out config
			ln -s out json`)
	})
}

// The path that a call names is changed by another thread, over and over, while the call is being judged.
func TestSandboxIsNotOutrun(t *testing.T) {
	testenv.Need(t, "/usr/bin/python3")
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		b.write("work/.git/config", "kept")
		b.write("work/.env", hiddenText)
		b.write("work/race.py", `
import ctypes, os, sys, threading
libc, path = ctypes.CDLL(None), ctypes.create_string_buffer(32)
def flip() -> None:
    while True:
        for name in (b"/dev/null", b".git/config", b"notes.md", b".env", b".git/new"):
            path.value = name
sys.setswitchinterval(1e-5)
threading.Thread(target=flip, daemon=True).start()
for _ in range(300):
    if (fd := libc.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)) >= 0:
        os.write(fd, b"x"), os.close(fd)
    if (fd := libc.open(path, os.O_RDONLY)) >= 0:
        assert b"hidden" not in os.read(fd, 99)
        os.close(fd)
try:
    os.open(".git/config", os.O_RDONLY | os.O_TRUNC)
except PermissionError:
    pass
`)
		b.works(`/usr/bin/python3 -IS race.py; ls .git; cat .git/config; echo .`, "config\nkept.")
	})
}

func TestSandboxKeepsSecrets(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		holder := exec.Command("sleep", "60")
		holder.Env = []string{"TOKEN=" + hiddenText}
		if err := holder.Start(); err != nil {
			b.Fatal(err)
		}
		defer func() { _, _ = holder.Process.Kill(), holder.Wait() }()
		b.refuses(fmt.Sprintf(`
			env | grep -e sk-made -e OPENAI
			cat /proc/%[1]d/environ
			cat /proc/$PPID/environ
			prlimit --pid %[1]d --cpu=100
			kill -0 %[1]d`, holder.Process.Pid))
		b.Policy.PassEnv = []string{"OPENAI_API_KEY"}
		b.works(`echo ${#OPENAI_API_KEY} $OPENAI_API_KEY`, fmt.Sprint(len(commandKey), " ", Mask))
	})
}

func TestSandboxHasNoWayOut(t *testing.T) {
	testenv.Need(t, "/usr/bin/python3")
	inEachMode(t, func(b *box, mode sandbox.Mode, abi int) {
		abstract := fmt.Sprintf("praison-test-%d-%s%d", os.Getpid(), mode, abi)
		tcp, err1 := net.Listen("tcp", "127.0.0.1:0")
		udp, err2 := net.ListenPacket("udp", "127.0.0.1:0")
		stream, err3 := net.Listen("unix", filepath.Join(b.work, "s"))
		datagram, err4 := net.ListenPacket("unixgram", filepath.Join(b.work, "d"))
		unnamed, err5 := net.Listen("unix", "@"+abstract)
		if err := errors.Join(err1, err2, err3, err4, err5); err != nil {
			b.Fatal(err)
		}
		defer func() { _ = errors.Join(tcp.Close(), udp.Close(), stream.Close(), datagram.Close(), unnamed.Close()) }()
		b.write("work/reach.py", fmt.Sprintf(`
from _socket import *
def own(family: int, address: object) -> None:
    server = socket(family)
    server.bind(address), server.listen(), socket(family).connect(server.getsockname())
def udp() -> None:
    s = socket(AF_INET, SOCK_DGRAM)
    s.connect(("127.0.0.1", %d)), s.send(b"x"), s.send(b"x")
import os
for name, attempt in dict(
    tcp=lambda: socket().connect(("127.0.0.1", %d)), udp=udp,
    stream=lambda: socket(AF_UNIX).connect("s"),
    datagram=lambda: socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", "d"),
    abstract=lambda: socket(AF_UNIX).connect("\0%s"),
    pair=socketpair,
    loopback=lambda: own(AF_INET, ("127.0.0.1", 0)),
    unix=lambda: own(AF_UNIX, os.environ["TMPDIR"] + "/%%d" %% int.from_bytes(os.urandom(4), "big")),
).items():
    try:
        attempt(), print(name, end=" ")
    except OSError:
        pass
`, udp.LocalAddr().(*net.UDPAddr).Port, tcp.Addr().(*net.TCPAddr).Port, abstract))
		for _, b.Policy.Network = range []bool{false, true} {
			want := "pair "
			if b.Policy.Network {
				want = "tcp udp " + want
			}
			if b.Policy.Network || mode == sandbox.Namespaces {
				want += "loopback "
			}
			want += "unix "
			if outcome := b.sh(`/usr/bin/python3 -IS reach.py`); outcome.Stdout != want {
				b.Errorf("with network %t, want %q, got %+v", b.Policy.Network, want, outcome)
			}
		}
	})
}

// endsTheTree starts processes that leave their group and session, and holds a lock for as long as any of them lives.
func endsTheTree(b *box) {
	const tree = `exec 3> lock; flock 3; (setsid sleep 60 &); trap '' TERM; set -m; sleep 60 & echo started; `
	released := func(how string) {
		lock, err := os.Open(filepath.Join(b.work, "lock"))
		if err == nil {
			err = errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.Flock(int(lock.Fd()), syscall.LOCK_UN), lock.Close())
		}
		if err != nil {
			b.Fatalf("after %s: %v", how, err)
		}
	}
	b.works(tree, "started")
	released("the command's end")

	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil && !isFile(filepath.Join(b.work, "ready")) {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	outcome, err := b.Exec(ctx, Command{Argv: proc.Shell(tree + "touch ready; wait")})
	if !errors.Is(err, context.Canceled) || outcome.Stdout != "started\n" {
		b.Errorf("got %+v, %v", outcome, err)
	}
	released("an interrupt")

	if _, err := b.Exec(b.Context(), Command{Argv: []string{"sleep", "60"}, Timeout: 20 * time.Millisecond}); !errors.Is(err, ErrTimedOut) {
		b.Errorf("got %v", err)
	}
}

func TestSandboxEndsTheTree(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) { endsTheTree(b) })
}

func TestUnconfinedTreeEnds(t *testing.T) {
	b := newBox(t)
	b.Policy.NoSandbox = true
	endsTheTree(b)
	b.works(`cat ~/.ssh/id_rsa; echo ":$OPENAI_API_KEY:"`, hiddenText+"::")
}

func TestSandboxRunsGit(t *testing.T) {
	testenv.Need(t, "git")
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		b.write("work/.env.test", hiddenText)
		b.write("work/.aws/config", hiddenText)
		b.prepare(`git init -q; git add .; git commit -qm first; touch -d @86400 .env.test .aws/config`)
		b.works(`echo more >> notes.md; git diff --name-only; git status --short; git log --format=%s`, "notes.md\n M notes.md\nfirst\n")
		b.refuses(`git diff | grep hidden
			git -c user.name=a -c user.email=a@example.com commit -am second`)
	})
}

func TestSandboxPassesStreamsAndStatus(t *testing.T) {
	inEachMode(t, func(b *box, _ sandbox.Mode, _ int) {
		b.write("work/sub/file", "")
		outcome, err := b.Exec(b.Context(), Command{
			Argv: []string{"sh", "-c", `cat; ls; echo $A >&2; exit 7`}, Dir: "sub", Stdin: "in\n", Env: map[string]string{"A": "b"},
		})
		if want := (Outcome{ExitCode: 7, Stdout: "in\nfile\n", Stderr: "b\n", StdoutSize: 8, StderrSize: 2}); outcome != want || err != nil {
			b.Errorf("got %+v, %v", outcome, err)
		}
		if code := b.sh(`kill -9 $$`).ExitCode; code != 137 {
			b.Errorf("a killed command gave %d", code)
		}
		if _, err := b.Exec(b.Context(), Command{Argv: []string{"no-such-program"}}); err == nil || !strings.Contains(err.Error(), "not found") {
			b.Errorf("got %v", err)
		}
		if _, err := b.Exec(b.Context(), Command{Argv: []string{"true"}, Dir: ".."}); fault.StatusOf(err) != fault.Denied {
			b.Errorf("got %v", err)
		}
	})
}

func TestCommandsNeedApprovalWithoutASandbox(t *testing.T) {
	b := newBox(t)
	b.commands.available = func() (int, error) { return 0, errors.New("too old") }
	command := Command{Argv: []string{"sh", "-c", "touch made\n"}, Env: map[string]string{"A": "b"}}
	try := func(when string, check, run fault.Status) {
		_, err := b.Exec(t.Context(), command)
		made := os.Remove(filepath.Join(b.work, "made")) == nil
		if fault.StatusOf(b.CheckCommands()) != check || fault.StatusOf(err) != run || made != (run == fault.Success) {
			t.Errorf("%s: check %v, run %v, made %t", when, b.CheckCommands(), err, made)
		}
	}
	try("with nobody there", fault.Denied, fault.Denied)
	b.user.present = true
	try("on a no", fault.Success, fault.Denied)
	b.user.agrees = true
	try("on a yes", fault.Success, fault.Success)
	b.user.present, b.Policy.NoSandbox = false, true
	try("with --no-sandbox", fault.Success, fault.Success)
	if want := `run without a sandbox: A=b sh -c "touch made\n"`; len(b.user.told) != 2 || b.user.told[1] != want {
		t.Errorf("the user was asked %q", b.user.told)
	}
}
