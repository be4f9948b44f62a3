//! The changes that `init` makes to a project's files. Reverting them needs no saved state, so it works in any
//! checkout.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ekstazi_base::{Error, text};

/// The text that `init` adds to one file.
#[derive(Clone, Debug)]
pub struct FilePatch {
    /// The file.
    pub path: PathBuf,
    /// Whole lines, each ended by `\n`.
    text: String,
    /// The lines that were written instead, as by an earlier release. Projects have committed them.
    former: Vec<String>,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    /// The whole file is ekstazi's. Its first line is the same in every release.
    Whole,
    Lines {
        /// Where the lines go in the current file. `None` means at the end.
        at: Option<usize>,
        /// The text before and after the lines, if the file has to be created.
        frame: [&'static str; 2],
        /// The text at `at` that the lines replace.
        replaced: &'static str,
    },
}

impl FilePatch {
    /// A file that belongs wholly to ekstazi. It is recognised by its first line, so a later release may change the
    /// rest.
    pub fn file(path: PathBuf, text: impl Into<String>) -> Self {
        Self { path, text: text.into(), former: Vec::new(), form: Form::Whole }
    }

    /// Lines at the end of a user's file. They must mention ekstazi, and are recognised by their exact text.
    pub fn lines(path: PathBuf, text: impl Into<String>) -> Self {
        Self {
            path,
            text: text.into(),
            former: Vec::new(),
            form: Form::Lines { at: None, frame: ["", ""], replaced: "" },
        }
    }

    /// Also recognises this earlier version of the lines. Applying the patch then updates them.
    #[must_use]
    pub fn formerly(mut self, text: impl Into<String>) -> Self {
        self.former.push(text.into());
        self
    }

    /// Puts the lines at this byte offset of the current file, preferably at the start of a line.
    #[must_use]
    pub fn at(mut self, offset: usize) -> Self {
        if let Form::Lines { at, .. } = &mut self.form {
            *at = Some(offset);
        }
        self
    }

    /// Makes the patch replace `text`, which is at the patch's offset and is restored when the patch is reverted. The
    /// patch then need not be whole lines: it may turn `<a/>` into `<a>…</a>`.
    #[must_use]
    pub fn instead_of(mut self, text: &'static str) -> Self {
        if let Form::Lines { replaced, .. } = &mut self.form {
            *replaced = text;
        }
        self
    }

    /// Sets the text around the lines in a newly created file. Reverting deletes a file that has nothing else, so this
    /// text must differ from what a user would write, for example by a comment.
    #[must_use]
    pub fn framed(mut self, before: &'static str, after: &'static str) -> Self {
        if let Form::Lines { frame, .. } = &mut self.form {
            *frame = [before, after];
        }
        self
    }

    /// The file's bytes with the patch applied. `old` is `None` if the file does not exist.
    pub fn added_to(&self, old: Option<&[u8]>) -> Result<Vec<u8>, Error> {
        let Some(old) = old else { return Ok(self.new_file().into_bytes()) };
        let old = &self.brought_up_to_date(old);
        let newline = newline_of(old);
        let text = self.text.replace('\n', newline);
        match self.form {
            Form::Whole if self.is_ours(old) => Ok(text.into_bytes()),
            Form::Whole => Err(refusal(&self.path, "ekstazi needs this name for a file of its own; rename it")),
            Form::Lines { .. } if self.find(old).is_some() => Ok(old.to_vec()),
            Form::Lines { .. } if old.contains(&0) => Err(refusal(&self.path, "it is not UTF-8; save it as UTF-8")),
            Form::Lines { at, replaced, .. } => {
                self.check_not_reworded(old)?;
                let (before, after) = old.split_at(at.unwrap_or(old.len()));
                // If the file has no final line break, the result has none either, so `taken_from` can restore the
                // original.
                let text = match after.is_empty() && !before.ends_with(b"\n") {
                    true => [newline, text.trim_end_matches(['\r', '\n'])].concat(),
                    false => text,
                };
                Ok([before, text.as_bytes(), after.strip_prefix(replaced.as_bytes()).unwrap_or(after)].concat())
            }
        }
    }

    /// The file's bytes with the patch reverted, or `None` if the patch created the file and it should be deleted.
    pub fn taken_from(&self, old: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let old = &self.brought_up_to_date(old)[..];
        match (&self.form, self.find(old)) {
            (Form::Whole, _) => Ok((!self.is_ours(old)).then(|| old.to_vec())),
            _ if old == self.new_file().replace('\n', newline_of(old)).as_bytes() => Ok(None),
            (Form::Lines { replaced, .. }, Some(place)) => {
                Ok(Some([&old[..place.start], replaced.as_bytes(), &old[place.end..]].concat()))
            }
            (_, None) => self.check_not_reworded(old).map(|()| Some(old.to_vec())),
        }
    }

    fn brought_up_to_date(&self, file: &[u8]) -> Vec<u8> {
        // The last line may have no line break.
        let spelled = |text: &String| text.trim_end().replace('\n', newline_of(file));
        let place_of = |text: String| {
            let start = file.windows(text.len()).position(|window| window == text.as_bytes())?;
            Some(start..start + text.len())
        };
        // Former lines may be a part of the present ones.
        let is_current = |former: &&String| self.text.contains(*former) && self.find(file).is_some();
        match self.former.iter().filter(|it| !is_current(it)).map(spelled).find_map(place_of) {
            Some(place) => [&file[..place.start], spelled(&self.text).as_bytes(), &file[place.end..]].concat(),
            None => file.to_vec(),
        }
    }

    fn new_file(&self) -> String {
        match self.form {
            Form::Whole => self.text.clone(),
            Form::Lines { frame: [before, after], .. } => [before, &self.text, after].concat(),
        }
    }

    fn is_ours(&self, file: &[u8]) -> bool {
        text::decode(file).lines().next() == self.text.lines().next()
    }

    /// The byte range of the lines, with the line break that was added with them. Git may have converted LF to CRLF, or
    /// back.
    fn find(&self, file: &[u8]) -> Option<Range<usize>> {
        ["\r\n", "\n"].into_iter().find_map(|newline| {
            let text = self.text.replace('\n', newline);
            let inside = file.windows(text.len()).position(|window| window == text.as_bytes());
            let last = [newline, text.trim_end_matches(['\r', '\n'])].concat();
            let at_end = || file.ends_with(last.as_bytes()).then(|| file.len() - last.len());
            inside.or_else(at_end).map(|start| start..start + text.len())
        })
    }

    /// Fails if the lines are there in another form, as after a formatter has run. They would otherwise be added twice,
    /// or be left behind silently.
    fn check_not_reworded(&self, file: &[u8]) -> Result<(), Error> {
        let bare = |text: &str| text.replace(|it: char| !it.is_alphanumeric(), "");
        let file = bare(&text::decode(file));
        let mut naming = self.text.lines().map(bare).filter(|line| line.to_lowercase().contains("ekstazi"));
        match naming.any(|line| file.contains(&line)) {
            true => Err(refusal(&self.path, "ekstazi's lines in it were edited; take them out by hand, and try again")),
            false => Ok(()),
        }
    }
}

fn newline_of(file: &[u8]) -> &'static str {
    if file.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r")) { "\r\n" } else { "\n" }
}

fn refusal(path: &Path, detail: &str) -> Error {
    Error::Setting { place: path.display().to_string(), detail: detail.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines() -> FilePatch {
        FilePatch::lines("a".into(), "# by ekstazi init\nkey = 1\n")
    }

    #[test]
    fn any_file_gets_the_lines_once_and_comes_back_byte_for_byte() {
        let files: [&[u8]; 9] =
            [b"", b"\n", b"a", b"a\n", b"a\r\nb", b"a\r\nb\r\n", b"a\r\nb\n", b"\xef\xbb\xbfa\n\n", b"caf\xe9\n"];
        for old in files {
            for patch in [lines(), lines().at(0), FilePatch::lines("a".into(), "-Dekstazi\n")] {
                let new = patch.added_to(Some(old)).unwrap();
                assert!(new.len() > old.len());
                assert_eq!(patch.added_to(Some(&new)).unwrap(), new);
                assert_eq!(patch.taken_from(&new).unwrap().as_deref(), Some(old), "{}", new.escape_ascii());
            }
        }
        assert_eq!(lines().added_to(Some(b"a\r\nb")).unwrap(), b"a\r\nb\r\n# by ekstazi init\r\nkey = 1");
    }

    #[test]
    fn a_new_file_goes_with_the_lines_unless_the_user_added_to_it() {
        let patch = lines().framed("<a>\n", "</a>\n");
        let new = String::from_utf8(patch.added_to(None).unwrap()).unwrap();
        assert_eq!(patch.taken_from(new.as_bytes()).unwrap(), None);
        assert_eq!(patch.taken_from(new.replace('\n', "\r\n").as_bytes()).unwrap(), None);
        assert_eq!(patch.taken_from((new + "b\n").as_bytes()).unwrap().unwrap(), b"<a>\n</a>\nb\n");
    }

    #[test]
    fn the_lines_of_an_earlier_release_are_updated_in_place_or_removed() {
        let patch = lines().formerly("# by ekstazi init\nkey = 0\n");
        for (old, rest) in
            [("a\n# by ekstazi init\nkey = 0\nb\n", "a\nb\n"), ("a\r\n# by ekstazi init\r\nkey = 0", "a")]
        {
            assert_eq!(patch.added_to(Some(old.as_bytes())).unwrap(), old.replace('0', "1").as_bytes());
            assert_eq!(patch.taken_from(old.as_bytes()).unwrap().unwrap(), rest.as_bytes());
        }
    }

    #[test]
    fn replaced_text_comes_back() {
        let patch = FilePatch::lines("a".into(), ">ekstazi\n</a").at(2).instead_of("/");
        assert_eq!(patch.added_to(Some(b"<a/>\r\n")).unwrap(), b"<a>ekstazi\r\n</a>\r\n");
        assert_eq!(patch.taken_from(b"<a>ekstazi\n</a>").unwrap().unwrap(), b"<a/>");
    }

    #[test]
    fn what_cannot_be_edited_safely_is_refused() {
        let message = |old: &[u8]| lines().added_to(Some(old)).unwrap_err().to_string();
        assert!(message(b"\xff\xfea\0").contains("UTF-8"));
        assert!(message(b"#  by ekstazi init\nkey=1\n").contains("by hand"));
        assert!(lines().taken_from(b"#  by ekstazi init\nkey=1\n").is_err());
    }

    #[test]
    fn a_whole_file_is_updated_and_a_users_file_of_that_name_is_left_alone() {
        let patch = FilePatch::file("a".into(), "# ekstazi\nnew\n");
        assert_eq!(patch.added_to(Some(b"# ekstazi\nold\n")).unwrap(), b"# ekstazi\nnew\n");
        assert_eq!(patch.taken_from(b"# ekstazi\r\nold\r\n").unwrap(), None);
        assert_eq!(patch.taken_from(b"\xef\xbb\xbf# ekstazi\nold\n").unwrap(), None);
        assert!(patch.added_to(Some(b"mine\n")).is_err());
        assert_eq!(patch.taken_from(b"mine\n").unwrap().unwrap(), b"mine\n");
    }
}
