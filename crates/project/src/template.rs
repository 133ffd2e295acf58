//! What each type of project starts with.

use crate::ProjectType;

pub(crate) struct Template {
    /// Its other names in `--type`.
    pub(crate) aliases: &'static [&'static str],
    /// The words of a brief that suggest it.
    pub(crate) keywords: &'static str,
    pub(crate) deliverables: &'static [&'static str],
    pub(crate) acceptance: &'static [&'static str],
    /// The title and the instruction of each first task.
    pub(crate) steps: &'static [(&'static str, &'static str)],
}

impl ProjectType {
    pub(crate) fn template(self) -> &'static Template {
        match self {
            Self::WebApp => &WEB_APP,
            Self::Code => &CODE,
            Self::Research => &RESEARCH,
            Self::Content => &CONTENT,
            Self::Ops => &OPS,
            Self::Qa => &QA,
            Self::KnowledgeBase => &KNOWLEDGE_BASE,
            Self::InfraAudit => &INFRA_AUDIT,
            Self::AssistantWorkflow => &ASSISTANT_WORKFLOW,
        }
    }
}

const WEB_APP: Template = Template {
    aliases: &["web", "website", "site", "app"],
    keywords: "website webapp webapplication webpage landing homepage frontend page site",
    deliverables: &["The application's source", "Instructions for starting it", "Check results"],
    acceptance: &[
        "One command checks the application on a fresh checkout.",
        "A visitor can finish the main journey on a narrow screen and on a wide one.",
        "Nothing has gone live without a person's approval.",
    ],
    steps: &[
        ("Get the checks running", "Lay out the application so that its checks run and pass."),
        ("Build one page", "Make the entry page work, also when its data is slow, absent or bad."),
        ("Build the main journey", "Let a visitor do what the brief asks, from start to end."),
        ("Test the journey", "Add tests that fail when the main journey breaks."),
        ("Hand over", "Write down how to start and check the application, and what is left."),
    ],
};

const CODE: Template = Template {
    aliases: &["code", "dev"],
    keywords: "code coding codebase repo repository repositories library libraries cli api bug \
               bugfix hotfix debug feature develop implement fix",
    deliverables: &["A patch for each change", "Check results", "Notes for the reviewer"],
    acceptance: &[
        "Every check passes on the changed code.",
        "Each change stays in its worktree until a person applies it.",
        "Nothing has left this machine without a person's approval.",
    ],
    steps: &[
        ("Map the code", "Find the parts that the brief touches, and how they are tested today."),
        ("Make one change", "Make the least change that is of use on its own."),
        ("Prove the change", "Cover the change with tests, and get every check to pass."),
        ("Ready it for review", "Explain what changed, why, and where a reviewer should look."),
    ],
};

const RESEARCH: Template = Template {
    aliases: &["report"],
    keywords: "research market competitor paper analysis analyses survey",
    deliverables: &["A written answer", "The sources behind it", "A table of the findings"],
    acceptance: &[
        "A reader can trace each claim to its source.",
        "The answer says how sure it is, and what is still unknown.",
        "What was found is kept apart from what is advised.",
    ],
    steps: &[
        ("Settle the questions", "List the questions to answer, and those to leave out."),
        ("Find sources", "Find sources for each question, and note where and when each was found."),
        (
            "Weigh the evidence",
            "Mark where the sources disagree, and claims that rest on just one.",
        ),
        ("Write the answer", "Answer each question briefly, with its doubts and a recommendation."),
    ],
};

const CONTENT: Template = Template {
    aliases: &["docs", "writing"],
    keywords: "article post blogpost script docs copy copywriting content newsletter",
    deliverables: &["A structure", "A first version", "The editor's notes", "The finished text"],
    acceptance: &[
        "The text suits its readers and the place where it will appear.",
        "The finished text has been through an edit.",
        "Nothing has been made public without a person's approval.",
    ],
    steps: &[
        ("Name the reader", "Say who reads this, where, and what they should take from it."),
        ("Plan the piece", "List the sections in order, each with its one point."),
        ("Write it through", "Turn the plan into a complete text."),
        ("Edit it", "Check the facts, cut what is not needed, and note what changed."),
    ],
};

const OPS: Template = Template {
    aliases: &["growth", "operations"],
    keywords: "growth operation campaign community communities funnel activation",
    deliverables: &["A target", "Ranked actions", "A report for each round", "The outcome"],
    acceptance: &[
        "Every action names the target that it serves.",
        "Nobody outside was contacted, and nothing final was done, without a person's approval.",
        "Every round ends with its results and its open problems.",
    ],
    steps: &[
        ("Pick the measure", "Choose the number to move, by when, and within which limits."),
        ("Rank the actions", "List actions that are easy to undo, the most promising first."),
        ("Read the numbers", "Look at the data that exists, and propose the next round."),
        ("Report the round", "Say what was done, what it moved, and what is stuck."),
    ],
};

const QA: Template = Template {
    aliases: &["test", "testing"],
    keywords: "qa test regression smoke quality coverage",
    deliverables: &["The cases to test", "Their results", "Ranked defects"],
    acceptance: &[
        "Every case says what counts as a pass.",
        "Every defect comes with the steps that reproduce it.",
        "No case has touched live systems or data without a person's approval.",
    ],
    steps: &[
        ("Choose what to test", "Rank the features by what a fault in each would cost."),
        ("Write the cases", "Write short cases that anyone can repeat, with expected results."),
        ("Run the cases", "Run the cases that can do no harm, and keep their output."),
        ("Rank the defects", "Describe each defect as a task, the worst first."),
    ],
};

const KNOWLEDGE_BASE: Template = Template {
    aliases: &["knowledge", "kb"],
    keywords: "knowledge knowledgebase wiki faq archive taxonomy organize organizing organise",
    deliverables: &["The sorted material", "A table of contents", "A list of overlaps"],
    acceptance: &[
        "Every item was filed, or left out for a stated reason.",
        "Items that repeat or contradict each other are marked.",
        "A newcomer can find an item from the table of contents.",
    ],
    steps: &[
        ("Take stock", "List the material that exists, and where it is."),
        ("Choose the headings", "Decide how items are grouped and named."),
        ("File a sample", "File a few items, and note where the headings did not fit."),
        ("Write the contents", "Write a table of contents that leads to every filed item."),
    ],
};

const INFRA_AUDIT: Template = Template {
    aliases: &["infra", "audit"],
    keywords: "infra infrastructure audit server security backup permission compliance",
    deliverables: &["The findings", "Ranked risks", "Repairs to approve"],
    acceptance: &[
        "The audit only looked, except where a person allowed more.",
        "Every finding says how bad it is, how it was seen, and how to mend it.",
        "No live system has changed without a person's approval.",
    ],
    steps: &[
        ("Draw the boundary", "List the systems to look at, and what must not be touched."),
        ("Record the present state", "Note each system's settings and health, changing nothing."),
        ("Rank the findings", "Order the findings by harm, and say how sure each one is."),
        ("Propose repairs", "Write each repair as a step for a person to approve."),
    ],
};

const ASSISTANT_WORKFLOW: Template = Template {
    aliases: &["assistant"],
    keywords: "",
    deliverables: &["A description of the routine", "Its steps", "Sample reports"],
    acceptance: &[
        "The routine says what starts it, how often, and when it has nothing to say.",
        "It acts outside the workspace only with a person's approval.",
        "Each report is short, and tells its reader something new.",
    ],
    steps: &[
        ("Decide when it runs", "Say what starts the routine, and what is worth reporting."),
        ("Write the steps", "List the steps of one run, and the form of its report."),
        ("Rehearse it", "Go through the steps once without acting, and note what would happen."),
        ("Adjust it", "Use the rehearsal to correct the timing, the approvals and the report."),
    ],
};
