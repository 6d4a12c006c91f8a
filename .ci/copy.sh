# usage: copy_checkout FOLDER
# Copies all that git does not ignore. Files keep their times, so a build there goes on where it was.
copy_checkout() {
  [[ ! $1 -ef . ]] || { echo "$1 is the checkout itself" >&2; exit 2; }
  mkdir -p "$1"
  find "$1" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --files-from=- --ignore-failed-read | tar --extract --directory="$1"
}
