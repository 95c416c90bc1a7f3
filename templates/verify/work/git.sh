# shellcheck shell=bash
# git's work. It is apart from tools.sh because of the many settings that can break git.

work_git() {
    same 42 git -c probe.value=42 config probe.value
    # Settings that are included only for some repositories are meant for those in the workspace.
    if command git config --get-regexp '^includeif\.' >/dev/null && [[ -w /workspace ]]; then
        cd "$(mktemp --directory --tmpdir=/workspace)" || return
        command git init --quiet
    fi
    check_git_programs
    check_git_protocols
    check_git_ssh
    check_git_signing
    check_git_signature_rules
    check_git_tls
    check_git_settings
    check_git_hooks
    # A team's hooks and signing rule may rightly refuse these commits. Users bring their own name.
    local command options=(-c user.name=verify -c user.email=verify@localhost -c commit.gpgsign=false)
    options+=(-c push.gpgsign=false -c push.pushOption= -c merge.verifySignatures=false)
    git() { command git "${options[@]}" -c core.hooksPath=/dev/null "$@"; }
    export GIT_ALLOW_PROTOCOL=file
    git init --quiet first
    echo 41 >first/file
    git -C first add --force file
    git -C first commit --quiet --message Add
    git clone --quiet --no-local first second
    echo 42 >first/file
    git -C first diff --no-ext-diff >/dev/null
    try_external_diff first
    git -C first status >/dev/null
    git -C first commit --quiet --all --message Change
    git -C second pull --quiet
    git -C second push --quiet ../first HEAD:refs/heads/pushed
    # git reads many settings only in the command that uses them, and stops there at a bad value.
    for command in log branch tag 'grep 42' 'restore file' 'merge HEAD' 'rebase HEAD' stash 'clean --dry-run'; do
        # shellcheck disable=SC2086 # It is a subcommand with its arguments.
        git -C first $command >/dev/null
    done
    same 42 git -C first show pushed:file
    try_git_hooks "${options[@]}" -C second checkout --quiet -b trial
    echo 43 >second/file
    try_git_hooks "${options[@]}" -C second commit --quiet --all --message 'chore: change a file'
    try_git_hooks "${options[@]}" -C second push --quiet ../first HEAD:refs/heads/hooked
    try_git_https
}

check_git_settings() {
    local file setting trusted
    # An empty entry cancels those before it.
    trusted=$(git config --get-all safe.directory | tac | sed '/^$/,$d') || true
    grep -qxE '/workspace|/?\*' <<<"$trusted" || fail "git does not trust /workspace: safe.directory lacks it"
    if grep -qxE '/?\*' <<<"$trusted"; then note "git trusts every folder: safe.directory is *"; fi
    for setting in user.name user.email; do
        [[ -n $(git config --default=unset $setting) ]] || note "git's $setting is empty, so each user must set it"
    done
    # This takes the file's lock and changes nothing. Status 5 means that there is no such setting.
    git config --global --unset probe.value 2>/dev/null || (($? == 5)) ||
        note "\`git config --global\` cannot write ${GIT_CONFIG_GLOBAL:-~/.gitconfig}"
    # Under these names, such a path is only a pattern or is not used.
    check_no_path_in_root git < <(git config --get-regexp . | grep -vE '^(safe|include|includeif|alias|maintenance)\.')
    check_no_path_in_root git <<<"GIT_SSH_COMMAND ${GIT_SSH_COMMAND-}"
    file=$(git config --type=path --default=/dev/null commit.template)
    [[ -r $file || $file != /* ]] || note_if_mountable commit.template "$file" "commit.template names $file, which the image lacks"
    [[ -z $file || $file == /* ]] || note "git's commit.template is a relative path, so git fails in a repository that lacks it"
    file=$(git config --type=path --default='' blame.ignoreRevsFile)
    [[ -z $file || -r $file ]] || note "\`git blame\` fails in a repository that lacks blame.ignoreRevsFile, $file"
}

check_git_programs() {
    local setting program
    local needed='^(diff\.external|core\.sshcommand|filter\..*\.(clean|smudge|process))$'
    local optional='^(pager\..*|interactive\.difffilter|sequence\.editor|merge\..*\.driver|diff\..*\.(textconv|command))$'
    while read -r setting program _; do
        check_program "git's $setting" "$program"
    done < <(git config --get-regexp "$needed")
    for setting in GIT_SSH_COMMAND GIT_EXTERNAL_DIFF; do
        read -r program _ <<<"${!setting-}"
        check_program $setting "$program"
    done
    check_not_empty "$(first_set GIT_SSH_COMMAND core.sshCommand GIT_SSH)"
    check_not_empty "$(first_set GIT_EXTERNAL_DIFF diff.external)"
    # git runs these without a shell, so each whole value is one program.
    for setting in GIT_SSH GIT_ASKPASS; do check_path $setting "${!setting-}"; done
    check_path core.askPass "$(git config --default='' core.askpass)"
    while read -r setting program _; do
        [[ ${program,,} =~ ^(yes|no|on|off|true|false|0|1|)$ ]] || note_obstacle "git's $setting" "$program"
    done < <(echo "pager $(git var GIT_PAGER)" && git config --get-regexp "$optional")
    while read -r setting program _; do
        [[ $program == [/!]* ]] || program=git-credential-$program
        [[ $program == *[\(\{]* || $program == git-credential- ]] ||
            PATH=$PATH:$(git --exec-path) note_obstacle "git's credential helper" "${program#!}"
    done < <(git config --get-regexp '^credential\.(.*\.)?helper$')
}

# value_of NAME [OPTION]..., for a variable or one of git's settings. It fails if that is not set.
value_of() {
    if [[ $1 == *.* ]]; then git config "${@:2}" "$1"; else printenv "$1"; fi
}

# first_set NAME... Prints the name of the variable or setting that git uses: the first that is set.
first_set() {
    local name
    for name; do
        if value_of "$name" >/dev/null; then echo "$name" && break; fi
    done
}

check_not_empty() {
    local value
    value=$(value_of "$1") || return 0
    [[ -n $value ]] || fault "git's $1 is empty, which git takes for a path. Leave it unset"
}

check_git_signing() {
    local program key signed=commit
    [[ $(git config --type=bool commit.gpgsign) == true ]] || signed=tag
    [[ $(git config --type=bool $signed.gpgsign) == true ]] || return 0
    case $(git config --default=openpgp gpg.format) in
    ssh) program=$(git config --default=ssh-keygen gpg.ssh.program) ;;
    x509) program=$(git config --default=gpgsm gpg.x509.program) ;;
    *) program=$(git config gpg.openpgp.program || git config --default=gpg gpg.program) ;;
    esac
    if command -v "$program" >/dev/null; then
        check_path "Signing" "$program"
    else
        fault "no $signed can be made: $signed.gpgsign is set, and the image lacks $program"
    fi
    key=$(git config --type=path --default='' user.signingkey)
    if [[ $key == /* && ! -r $key ]]; then
        note_if_mountable user.signingkey "$key" "every $signed is signed with $key, which the image lacks"
    elif [[ $key != /* ]]; then
        note "every $signed is signed, so each user must bring a key"
    fi
}

# The trial turns these off. push.gpgSign may also be `if-asked`, which is no boolean and harmless.
check_git_signature_rules() {
    [[ $(git config --type=bool push.gpgSign 2>/dev/null) != true ]] ||
        note "push.gpgSign is set, so a push needs a key and a server that takes signed pushes"
    [[ $(git config --type=bool merge.verifySignatures) != true ]] ||
        note "merge.verifySignatures is set, so git pulls only commits signed by a trusted key"
}

check_git_hooks() {
    local obstacle file
    for file in "$(git config --type=path --default=/nowhere core.hooksPath)"/* \
        "$(git config --type=path --default=/usr/share/git-core/templates init.templateDir)"/hooks/*; do
        # git runs no sample and no README, and a blank hook is a way to turn one off.
        [[ -f $file && -x $file && ${file##*/} =~ ^[[:lower:]][^.]*$ ]] || continue
        grep -qs '[^[:space:]]' "$file" || continue
        obstacle=$(obstacle_to "$file")
        [[ -z $obstacle ]] || fault "the git hook $file cannot start: it $obstacle"
    done
}

# try_external_diff REPOSITORY. git stops at any status but 0, even at the 1 with which diff says "differs".
try_external_diff() {
    local program complaint
    read -r program _ <<<"$(value_of "$(first_set GIT_EXTERNAL_DIFF diff.external)")"
    # check_git_programs reports one that cannot start.
    [[ -n $program && -z $(obstacle_to "$program") ]] || return 0
    timeout --signal=KILL 30 git -C "$1" diff >/dev/null 2>diff.log && return
    complaint="\`git diff\` fails with the external diff $program ($(head -n 1 diff.log | cut -c -200))"
    # What the program lacks may be mounted later.
    if grep -qE 'No such file|not found' diff.log; then note "$complaint"; else fault "$complaint"; fi
}

# try_git_hooks ARGUMENT... A hook may rightly refuse this repository, but not for lack of a program.
try_git_hooks() {
    local missing
    timeout --signal=KILL 30 git "$@" >hooks.log 2>&1 && return
    missing=$(sed -nE 's/.*: ([^ :]+): (command )?not found$/\1/p; s/.*: line [0-9]+: (.*\/s?bin\/[^ :]+): No such file or directory$/\1/p' hooks.log | tail -n 1)
    # A real repository may have a program that this one lacks, and its hook may put that on PATH.
    if [[ -n $missing && $missing != "$PWD"/* ]] && ! command -v "$missing" >/dev/null &&
        ! grep -qs PATH= "$(command git -C second rev-parse --path-format=absolute --git-path hooks)"/*; then
        check_path "A git hook" "$missing"
    else
        note "a git hook refuses a trial checkout, commit or push ($(grep -v '^error: failed to push' hooks.log | tail -n 1 | cut -c -200))"
    fi
}
