#include "ui/widgets/findings_page.hpp"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "core/base/text.hpp"
#include "core/diagnostics/fixes.hpp"
#include "core/runs/verdict.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

QString heading_of(const RunComparison& comparison, const Finding& finding) {
  return to_qt(comparison.label) + " " + to_qt(harm_of(finding.kind));
}

}  // namespace

FindingsPage::FindingsPage(const Session& session) : session_(session) {
  setObjectName("findings");
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);
  connect(&session, &Session::rearranged, this, &FindingsPage::rebuild);
  connect(&session, &Session::changed, this, &FindingsPage::refresh);
  rebuild();
  refresh();
}

void FindingsPage::refresh() {
  const RunSet& runs = session_.runs();
  QStringList headings;
  QStringList texts;
  int warnings = 0;
  Index probes = 0;
  for (int run = 0; run < runs.size(); ++run) {
    probes += std::ssize(runs[run].probes);
    for (const Finding& finding : runs[run].summary.findings) {
      headings.push_back(heading_of(runs.comparisons()[run], finding) +
                         QString::number(finding.fixes.size()));
      texts.push_back(to_qt(finding.text + (finding.op.empty()
                                                ? ""
                                                : "\nFirst at fault: the tensor " + finding.tensor +
                                                      ", in the op " + finding.op + ".")));
      warnings += finding.is_warning() ? 1 : 0;
    }
  }
  if (headings != std::exchange(headings_, headings)) rebuild();
  for (std::size_t gpu = 0; gpu < texts_.size(); ++gpu)
    texts_[gpu]->setText(texts.value(static_cast<int>(gpu)));
  QString verdict = to_qt(verdict_on(runs.records(), runs.comparisons()));
  if (headings.empty()) {
    verdict += runs.size() == 0
                   ? "If a precision fails, its cause and its fix appear here."
                   : to_qt("\n\nNothing is amiss in " + counted(probes, "probe") + ".");
  }
  verdict_->setText(verdict.trimmed());
  Q_EMIT warnings_counted(warnings);
}

void FindingsPage::rebuild() {
  auto* content = new QWidget;
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins(0, 10, 0, 0);
  column->addWidget(verdict_ = plain_label("full_verdict", content));
  texts_.clear();
  for (int run = 0; run < session_.runs().size(); ++run) {
    for (std::size_t number = 0; number < session_.runs()[run].summary.findings.size(); ++number) {
      column->addWidget(make_gpu(run, number));
    }
  }
  column->addStretch();
  // One of its buttons may be what brought this about.
  if (QWidget* old = takeWidget()) old->deleteLater();
  setWidget(content);
}

QWidget* FindingsPage::make_gpu(int run, std::size_t number) {
  const RunRecord& record = session_.runs()[run];
  const Finding& finding = record.summary.findings[number];
  auto* gpu = new QFrame;
  gpu->setFrameShape(QFrame::StyledPanel);
  gpu->setBackgroundRole(QPalette::Base);
  gpu->setAutoFillBackground(true);
  QLabel* heading = plain_label("heading", gpu);
  heading->setText(heading_of(session_.runs().comparisons()[run], finding));
  QFont bold = heading->font();
  bold.setBold(true);
  heading->setFont(bold);

  auto* buttons = new QHBoxLayout;
  for (const Fix& fix : finding.fixes) {
    QPushButton* button = make_button(
        "fix", "▶ " + as_menu_text(to_qt(fix.title)),
        "Train the fixed run from the start, beside this one. It waits for any that are training.");
    connect(button, &QPushButton::clicked, this,
            [this, fixed = fixed_experiment(record, fix)] { Q_EMIT fix_requested(fixed); });
    buttons->addWidget(button);
  }
  if (finding.is_warning()) {
    QPushButton* look = make_button("look", "Look inside", "Show this run in the Numerics tab.");
    connect(look, &QPushButton::clicked, this, [=, this] { Q_EMIT look_requested(run); });
    buttons->addWidget(look);
  }
  buttons->addStretch();
  auto* column = new QVBoxLayout(gpu);
  column->addWidget(heading);
  column->addWidget(texts_.emplace_back(plain_label("finding", gpu)));
  column->addLayout(buttons);
  return gpu;
}

}  // namespace mantissa::ui
