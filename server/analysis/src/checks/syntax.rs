//! Reports `syntax` and `limit` for the files that could not be read or evaluated.

use kubetf_finding::{Code, Finding};
use kubetf_hcl::evaluation::EvalErrorKind;

use crate::check::CheckContext;

pub(super) fn check(cx: &CheckContext<'_>) {
    for error in &cx.evaluation().errors {
        let code = match error.kind {
            EvalErrorKind::Syntax | EvalErrorKind::Unreadable => Code::Syntax,
            EvalErrorKind::Limit => Code::Limit,
        };
        cx.report(Finding::new(code, error.span, &error.message));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixes::tests::describe;

    #[test]
    fn a_syntax_error_is_reported_where_it_is() {
        insta::assert_snapshot!(describe("locals {\n  size =\n}"), @r"
        main.tf:2 syntax expected a value before the end of the line
        ");
    }
}
