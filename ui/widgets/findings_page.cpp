#include "ui/widgets/findings_page.hpp"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "core/analysis/findings.hpp"
#include "core/analysis/verdict.hpp"
#include "core/base/text.hpp"
#include "ui/session/session.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

QString heading_of(const Standing& standing, const Finding& finding) {
  return to_qt(standing.label) + " " + to_qt(harm_of(finding.kind));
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
  int alarms = 0;
  Index probes = 0;
  for (int run = 0; run < runs.size(); ++run) {
    probes += std::ssize(runs[run].probes);
    for (const Finding& finding : runs[run].summary.findings) {
      headings.push_back(heading_of(runs.standings()[run], finding) +
                         QString::number(finding.cures.size()));
      texts.push_back(to_qt(finding.text + (finding.op.empty()
                                                ? ""
                                                : "\nFirst at fault: the tensor " + finding.tensor +
                                                      ", in the op " + finding.op + ".")));
      alarms += finding.is_alarm() ? 1 : 0;
    }
  }
  if (headings != std::exchange(headings_, headings)) rebuild();
  for (std::size_t card = 0; card < texts_.size(); ++card)
    texts_[card]->setText(texts.value(static_cast<int>(card)));
  QString verdict = to_qt(verdict_on(runs.records(), runs.standings()));
  if (headings.empty()) {
    verdict += runs.size() == 0
                   ? "If a precision fails, its cause and its cure appear here."
                   : to_qt("\n\nNothing is amiss in " + counted(probes, "probe") + ".");
  }
  verdict_->setText(verdict.trimmed());
  Q_EMIT alarms_counted(alarms);
}

void FindingsPage::rebuild() {
  auto* content = new QWidget;
  auto* column = new QVBoxLayout(content);
  column->setContentsMargins(0, 10, 0, 0);
  column->addWidget(verdict_ = plain_label("full_verdict", content));
  texts_.clear();
  for (int run = 0; run < session_.runs().size(); ++run) {
    for (std::size_t number = 0; number < session_.runs()[run].summary.findings.size(); ++number) {
      column->addWidget(make_card(run, number));
    }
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
  heading->setText(heading_of(session_.runs().standings()[run], finding));
  QFont bold = heading->font();
  bold.setBold(true);
  heading->setFont(bold);

  auto* buttons = new QHBoxLayout;
  for (const Cure& cure : finding.cures) {
    QPushButton* button = make_button(
        "cure", "▶ " + as_menu_text(to_qt(cure.title)),
        "Train the cured run from the start, beside this one. It waits for any that are training.");
    connect(button, &QPushButton::clicked, this,
            [this, cured = cured_experiment(record, cure)] { Q_EMIT cure_requested(cured); });
    buttons->addWidget(button);
  }
  if (finding.is_alarm()) {
    QPushButton* look = make_button("look", "Look inside", "Show this run in the Numerics tab.");
    connect(look, &QPushButton::clicked, this, [=, this] { Q_EMIT look_requested(run); });
    buttons->addWidget(look);
  }
  buttons->addStretch();
  auto* column = new QVBoxLayout(card);
  column->addWidget(heading);
  column->addWidget(texts_.emplace_back(plain_label("finding", card)));
  column->addLayout(buttons);
  return card;
}

}  // namespace mantissa::ui
