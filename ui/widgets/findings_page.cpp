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

/// A sweep may have thousands of findings, which nobody would scroll through.
constexpr Index max_cards = 50;

QString text_of(const Finding& finding) {
  if (finding.op.empty()) return to_qt(finding.text);
  return to_qt(finding.text + "\nFirst at fault: " +
               (finding.tensor.empty() ? "" : "the tensor " + finding.tensor + ", in ") +
               "the op " + finding.op + ".");
}

/// A button that unfolds the list of a run's replays under it.
void add_replays(const Diagnosis& diagnosis, QHBoxLayout& buttons, QVBoxLayout& column) {
  QLabel* list = plain_label("replays", column.parentWidget());
  list->setText(to_qt("• " + join(diagnosis.replays, "\n• ")));
  list->hide();
  QPushButton* unfold =
      make_button("show_replays", to_qt(counted(std::ssize(diagnosis.replays), "replay")),
                  "List every replay that tested this finding, with those that did not help.");
  unfold->setCheckable(true);
  QObject::connect(unfold, &QPushButton::toggled, list, &QLabel::setVisible);
  buttons.addWidget(unfold);
  column.addWidget(list);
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
  Index hidden = 0;
  for (int run = 0; run < runs.size(); ++run) {
    const RunSummary& summary = runs[run].summary;
    for (const Finding& finding : summary.findings) {
      warnings += finding.is_warning() ? 1 : 0;
      if (headings.size() == max_cards) {
        ++hidden;
        continue;
      }
      headings.push_back(
          heading_of(runs.comparisons()[run], finding) +
          QString(" %1 %2").arg(finding.fixes.size()).arg(summary.diagnosis.replays.size()));
      texts.push_back(text_of(finding));
    }
  }
  if (headings != std::exchange(headings_, headings)) rebuild();
  for (std::size_t card = 0; card < texts_.size(); ++card)
    texts_[card]->setText(texts.value(static_cast<int>(card)));
  verdict_->setText(summary_text(warnings, hidden));
  const std::optional<Experiment> more = session_.activity() == Activity::Idle && !runs.sweep
                                             ? more_seeds(runs.records(), runs.comparisons())
                                             : std::nullopt;
  more_seeds_->setVisible(more.has_value());
  if (more) more_seeds_->setText("▶ Train " + to_qt(counted(more->seeds, "more seed")));
  Q_EMIT warnings_counted(warnings);
}

QString FindingsPage::summary_text(int warnings, Index hidden) const {
  const RunSet& runs = session_.runs();
  if (runs.size() == 0) return "If a precision fails, its cause and its fix appear here.";
  std::vector<std::string> paragraphs{verdict_on(runs.records(), runs.comparisons())};
  if (warnings == 0) paragraphs.push_back(evidence_without_warning(runs.records()));
  for (int run = 0; run < runs.size() && std::ssize(paragraphs) < max_cards; ++run) {
    if (const std::string& note = runs[run].summary.diagnosis.note; !note.empty())
      paragraphs.push_back(runs.comparisons()[run].label + ": " + note);
  }
  if (hidden > 0) {
    paragraphs.push_back("This page leaves out " + counted(hidden, "more finding") +
                         ". Each run's run.json has all of its own.");
  }
  return to_qt(join(paragraphs, "\n\n")).trimmed();
}

void FindingsPage::rebuild() {
  const RunSet& runs = session_.runs();
  auto* content = new QWidget;
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins(0, 10, 0, 0);
  column->addWidget(verdict_ = plain_label("full_verdict", content));
  more_seeds_ = make_button("more_seeds", "",
                            "Train FP32 and the recipes whose difference from it cannot be told "
                            "yet on more seeds, beside these runs.");
  column->addWidget(more_seeds_, 0, Qt::AlignLeft);
  more_seeds_->hide();
  connect(more_seeds_, &QPushButton::clicked, this, [this, &runs] {
    if (const auto more = more_seeds(runs.records(), runs.comparisons()))
      Q_EMIT fix_requested(*more);
  });
  texts_.clear();
  for (int run = 0; run < runs.size(); ++run) {
    const std::size_t findings = runs[run].summary.findings.size();
    for (std::size_t number = 0; number < findings && std::ssize(texts_) < max_cards; ++number)
      column->addWidget(make_card(run, number));
  }
  column->addStretch();
  // One of its buttons may be what brought this about.
  if (QWidget* old = takeWidget()) old->deleteLater();
  setWidget(content);
}

QWidget* FindingsPage::make_card(int run, std::size_t number) {
  const RunRecord& record = session_.runs()[run];
  const Finding& finding = record.summary.findings[number];
  auto* card = new QFrame;
  card->setFrameShape(QFrame::StyledPanel);
  card->setBackgroundRole(QPalette::Base);
  card->setAutoFillBackground(true);
  QLabel* heading = plain_label("heading", card);
  heading->setText(heading_of(session_.runs().comparisons()[run], finding));
  QFont bold = heading->font();
  bold.setBold(true);
  heading->setFont(bold);

  auto* column = new QVBoxLayout(card);
  auto* buttons = new QHBoxLayout;
  column->addWidget(heading);
  column->addWidget(texts_.emplace_back(plain_label("finding", card)));
  column->addLayout(buttons);
  for (const Fix& fix : finding.fixes) {
    QPushButton* button = make_button(
        "fix", "▶ " + as_menu_text(to_qt(fix.title)),
        (to_qt(fix.outcome) + " Train the fixed run from the start, beside this one. It waits for "
                              "any that are training.")
            .trimmed());
    connect(button, &QPushButton::clicked, this,
            [this, fixed = fixed_experiment(record, fix)] { Q_EMIT fix_requested(fixed); });
    buttons->addWidget(button);
  }
  if (finding.is_warning()) {
    QPushButton* look = make_button("look", "Look inside", "Show this run in the Numerics tab.");
    connect(look, &QPushButton::clicked, this, [=, this] { Q_EMIT look_requested(run); });
    buttons->addWidget(look);
    if (number == 0 && !record.summary.diagnosis.replays.empty())
      add_replays(record.summary.diagnosis, *buttons, *column);
  }
  buttons->addStretch();
  return card;
}

}  // namespace mantissa::ui
