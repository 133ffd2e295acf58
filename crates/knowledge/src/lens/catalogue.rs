//! The lenses.

use super::Lens;

/// Every lens. An engineering review accounts for each.
pub const CATALOGUE: &[Lens] = &[
    Lens {
        id: "product",
        name: "Product",
        group: "delivery",
        looks_for: "Does the change do what was asked and no more, also when things go wrong for the user?",
        any_code: false,
        paths: "specs/ requirements/ acceptance/ user-stories/ *.spec.md *.feature PRD*",
        task_types: "feature greenfield prototype screens",
    },
    Lens {
        id: "security",
        name: "Security",
        group: "quality",
        looks_for: "Can untrusted input, a missing permission check, a leaked secret or a new dependency do harm?",
        any_code: true,
        paths: "api/ auth/ secrets/ workflows/ k8s/ helm/ *.env* *.lock *-lock.* *.tf \
            *.tfvars Dockerfile* docker-compose* package.json go.mod go.sum \
            pyproject.toml requirements*.txt .npmrc nginx*.conf",
        task_types: "api auth backend data deploy devops infra integration migration",
    },
    Lens {
        id: "code-quality",
        name: "Code quality",
        group: "craft",
        looks_for: "Is it plain to read, said once, and careful with errors?",
        any_code: true,
        paths: "",
        task_types: "",
    },
    Lens {
        id: "testability",
        name: "Testability",
        group: "quality",
        looks_for: "Can each rule be tested without a clock, a network or hidden state?",
        any_code: true,
        paths: "",
        task_types: "api backend distributed integration",
    },
    Lens {
        id: "design",
        name: "Interface design",
        group: "experience",
        looks_for: "Do screens match the rest, and cover the empty, loading and failed states?",
        any_code: false,
        paths: "components/ ui/ theme/ tokens/ templates/ design-system/ *.tsx *.jsx *.vue \
            *.svelte *.css *.scss",
        task_types: "design-system mobile screens ui",
    },
    Lens {
        id: "scalability",
        name: "Scalability",
        group: "operations",
        looks_for: "What grows with the data or the traffic, and what bounds it?",
        any_code: false,
        paths: "api/ db/ services/ queries/ repositories/ resolvers/ workers/ jobs/ queues/ \
            consumers/ *.sql *.graphql",
        task_types: "api backend data distributed integration",
    },
    Lens {
        id: "integrability",
        name: "Integrability",
        group: "interfaces",
        looks_for: "Do existing callers still work, and are errors and versions part of the interface?",
        any_code: false,
        paths: "api/ contracts/ schema/ schemas/ webhooks/ sdk/ clients/ *.proto *.graphql \
            *.avsc *.thrift openapi* swagger* asyncapi*",
        task_types: "api backend distributed integration",
    },
    Lens {
        id: "data-safety",
        name: "Data safety",
        group: "data",
        looks_for: "Can stored data be lost or half changed, and is there a way back?",
        any_code: false,
        paths: "migrations/ Migrations/ migration/ migrate/ alembic/ schema/ seeds/ *.sql \
            *.ddl *migration*.py *migration*.rb",
        task_types: "data migration",
    },
    Lens {
        id: "tech-writer",
        name: "Documentation",
        group: "docs",
        looks_for: "Do the documents match the behaviour, and do their examples run?",
        any_code: false,
        paths: "docs/ *.md *.mdx *.rst *.adoc README* CHANGELOG*",
        task_types: "api deploy docs feature migration",
    },
    Lens {
        id: "qa",
        name: "Testing",
        group: "quality",
        looks_for: "Would a test fail if the change were wrong, at the edges too?",
        any_code: true,
        paths: "tests/ __tests__/ e2e/ cypress/ playwright/ *.test.* *.spec.*",
        task_types: "api auth backend feature frontend integration migration qa reliability",
    },
    Lens {
        id: "devops",
        name: "Build and release",
        group: "operations",
        looks_for: "Is the build repeatable, and can a release be rolled back?",
        any_code: false,
        paths: ".github/ .circleci/ .buildkite/ ansible/ k8s/ helm/ charts/ .gitlab-ci* \
            Jenkinsfile Makefile Dockerfile* Containerfile docker-compose* Procfile *.tf \
            *.tfvars *.bicep",
        task_types: "deploy devops infra infrastructure",
    },
    Lens {
        id: "dba",
        name: "Databases",
        group: "data",
        looks_for: "Do keys, constraints and indexes fit the queries, and what gets locked?",
        any_code: false,
        paths: "db/ models/ entities/ schema/ repositories/ queries/ migrations/ Migrations/ \
            alembic/ *.sql *.ddl *.prisma schema.rb",
        task_types: "backend data migration solution-design",
    },
    Lens {
        id: "sre",
        name: "Reliability",
        group: "operations",
        looks_for: "Are waits and retries bounded, and will someone learn of a failure in time?",
        any_code: false,
        paths: "services/ clients/ adapters/ monitoring/ observability/ alerts/ runbooks/ \
            tracing/ grafana/ prometheus/ health* liveness* readiness* *.slo*",
        task_types: "backend distributed infra integration reliability",
    },
    Lens {
        id: "project-management",
        name: "Delivery",
        group: "delivery",
        looks_for: "Is the work in a workable order, with an owner for each risk?",
        any_code: false,
        paths: "plan/ flags/ *.plan.md roadmap* milestones* rollout* release-plan*",
        task_types: "deploy integration migration",
    },
    Lens {
        id: "frontend",
        name: "Front end",
        group: "craft",
        looks_for: "Is state kept in one place, and does the page stay small and quick?",
        any_code: false,
        paths: "web/ pages/ components/ *.html *.astro *.stories.* vite.config.* \
            next.config.* webpack.config.* *.tsx *.jsx *.vue *.svelte *.css *.scss",
        task_types: "frontend screens ui",
    },
    Lens {
        id: "backend",
        name: "Back end",
        group: "craft",
        looks_for: "Do handlers check their input, and stay correct under repeats and races?",
        any_code: false,
        paths: "api/ services/ handlers/ controllers/ routes/ repositories/ middleware/ \
            graphql/ jobs/ workers/ consumers/ tasks/ *.proto",
        task_types: "api backend distributed integration",
    },
    Lens {
        id: "tradeoffs",
        name: "Trade-offs",
        group: "architecture",
        looks_for: "Were real options weighed, and is the price of the chosen one stated?",
        any_code: false,
        paths: "architecture/ adr/ decisions/ design/ rfc/ proposals/ plan/ specs/ \
            migrations/ *.proto openapi*",
        task_types: "distributed feature greenfield integration migration solution-design \
            system-design",
    },
    Lens {
        id: "solution-design",
        name: "Solution design",
        group: "architecture",
        looks_for: "Does the design start from what exists, and meet each criterion in a way that can be checked?",
        any_code: false,
        paths: "design/ solution-design/ rfc/ proposals/ *.design.md *.rfc.md",
        task_types: "greenfield integration migration solution-design system-design",
    },
    Lens {
        id: "services-selection",
        name: "Dependencies",
        group: "architecture",
        looks_for: "Is each new library or service needed, maintained, fitly licensed and replaceable?",
        any_code: false,
        paths: "package.json Cargo.toml go.mod pyproject.toml requirements*.txt Gemfile \
            pom.xml build.gradle* composer.json *.csproj *.lock *-lock.* *.tf \
            Dockerfile* docker-compose* LICENSE*",
        task_types: "distributed greenfield infra infrastructure integration migration \
            solution-design system-design",
    },
    Lens {
        id: "time-to-market",
        name: "Time to market",
        group: "delivery",
        looks_for: "What is the smallest part that is of use, and what can wait?",
        any_code: false,
        paths: "plan/ specs/ roadmap* *.spec.md *.plan.md PRD*",
        task_types: "feature greenfield prototype solution-design",
    },
    Lens {
        id: "architecture",
        name: "Architecture",
        group: "architecture",
        looks_for: "Does each part keep to its job, and do dependencies point one way?",
        any_code: true,
        paths: "architecture/ adr/ design/ k8s/ migrations/ *.arch.md *.proto *.tf \
            docker-compose* components.yaml",
        task_types: "distributed greenfield integration migration system-design",
    },
    Lens {
        id: "mobile",
        name: "Mobile",
        group: "craft",
        looks_for: "Does the app cope with being offline, suspended or denied a permission?",
        any_code: false,
        paths: "ios/ android/ *.swift *.kt *.dart *.m *.mm *.pbxproj *.entitlements \
            AndroidManifest.xml Info.plist Podfile*",
        task_types: "mobile",
    },
    Lens {
        id: "accessibility",
        name: "Accessibility",
        group: "experience",
        looks_for: "Can it be used with a keyboard, a screen reader or poor sight?",
        any_code: false,
        paths: "components/ ui/ templates/ auth/ login/ *.html *.erb *.hbs *.tsx *.jsx *.vue \
            *.svelte *.css *.scss",
        task_types: "auth design-system screens ui",
    },
    Lens {
        id: "privacy-compliance",
        name: "Privacy",
        group: "compliance",
        looks_for: "Which personal data is collected, who sees it, and when is it deleted?",
        any_code: false,
        paths: "migrations/ schema/ models/ entities/ privacy/ pii/ analytics/ tracking/ \
            logging/ exports/ retention/ *.sql *.prisma *.env* *consent* *cookie* *gdpr* \
            *logger*",
        task_types: "auth data integration migration",
    },
    Lens {
        id: "cost-finops",
        name: "Cost",
        group: "operations",
        looks_for: "What is paid for by use, and what caps the bill?",
        any_code: false,
        paths: "k8s/ helm/ cdk/ llm/ agents/ inference/ prompts/ logging/ *.tf *.tfvars \
            *.bicep serverless* pulumi*",
        task_types: "data infra infrastructure",
    },
    Lens {
        id: "i18n",
        name: "Localisation",
        group: "experience",
        looks_for: "Can all text be translated, and do dates, numbers and plurals follow the locale?",
        any_code: false,
        paths: "locales/ i18n/ lang/ translations/ components/ screens/ views/ pages/ ui/ \
            templates/ emails/ *.po *.ftl *.arb *.xliff *.strings *.html *.tsx *.jsx \
            *.vue *.svelte *.css *.scss",
        task_types: "backend design-system feature frontend mobile screens ui",
    },
];
