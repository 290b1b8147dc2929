#include "ui/pages/findings_page.hpp"

#include <QLabel>
#include <QPushButton>
#include <QVBoxLayout>

#include "core/base/text.hpp"
#include "core/diagnostics/fixes.hpp"
#include "core/runs/verdict.hpp"
#include "ui/controls/card.hpp"
#include "ui/controls/flat_style.hpp"
#include "ui/controls/flow_layout.hpp"
#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {
namespace {

/// A sweep may have thousands of findings, which nobody would scroll through.
constexpr Index max_finding_cards = 12;

QString text_of(const Finding& finding) {
  if (finding.op.empty()) return to_qt(finding.text);
  return to_qt(finding.text + "\nFirst at fault: " +
               (finding.tensor.empty() ? "" : "the tensor " + finding.tensor + ", in ") +
               "the op " + finding.op + ".");
}

/// A button that unfolds the list of a run's replays under it.
void add_replays(const Diagnosis& diagnosis, QLayout& buttons, QVBoxLayout& column) {
  QLabel* list = muted_label("replays", Type::Body, to_qt("• " + join(diagnosis.replays, "\n• ")));
  column.addWidget(list);
  list->hide();
  QPushButton* unfold =
      make_button("show_replays", to_qt(counted(std::ssize(diagnosis.replays), "replay")),
                  "List every replay that tested this finding, with those that did not help.");
  unfold->setCheckable(true);
  QObject::connect(unfold, &QPushButton::toggled, list, &QLabel::setVisible);
  buttons.addWidget(unfold);
}

}  // namespace

FindingsPage::FindingsPage(ViewState& state, Use use)
    : state_(state),
      use_(use),
      cards_(new QWidget),
      verdict_(styled_label("full_verdict", Type::Body)),
      more_seeds_(make_button("more_seeds", "",
                              "Train FP32 and the recipes whose difference from it cannot be told "
                              "yet on more seeds, beside these runs.")) {
  setObjectName("findings");
  (new QVBoxLayout(cards_))->setContentsMargins({});
  auto* summary = new Card;
  auto* inside = new QVBoxLayout(summary);
  inside->setContentsMargins(wide_gap, wide_gap, wide_gap, wide_gap);
  inside->addWidget(styled_label("", Type::Heading, "Verdict"));
  inside->addWidget(verdict_);
  inside->addWidget(more_seeds_, 0, Qt::AlignLeft);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(cards_);
  column->addWidget(summary);
  column->addStretch();
  connect(more_seeds_, &QPushButton::clicked, this, [&state] {
    if (const auto more = more_seeds(state.runs().records(), state.runs().comparisons()))
      Q_EMIT state.training_requested(*more);
  });
  connect(&state.session(), &Session::rearranged, this, [this] { shown_ = {""}; });
  connect(&state.session(), &Session::changed, this, &FindingsPage::refresh);
  connect(&state.session(), &Session::activity_changed, this, &FindingsPage::refresh);
  connect(&state, &ViewState::selection_changed, this, &FindingsPage::refresh,
          Qt::QueuedConnection);
}

void FindingsPage::showEvent(QShowEvent* /*event*/) {
  refresh();
}

// The selected run's come first, and warnings before what only explains a speed.
std::vector<FindingsPage::Entry> FindingsPage::entries() const {
  const RunSet& runs = state_.runs();
  std::vector<Entry> all;
  std::map<std::pair<int, FindingKind>, std::size_t> places;
  for (int run = 0; run < runs.size(); ++run) {
    const std::vector<Finding>& findings = runs[run].summary.findings;
    for (std::size_t number = 0; number < findings.size(); ++number) {
      const auto [place, is_new] =
          places.try_emplace({runs.first_seed(run), findings[number].kind}, all.size());
      if (is_new) all.push_back({run, number, 0});
      ++all[place->second].seeds;
    }
  }
  const int selected = state_.selected_first_seed();
  std::ranges::stable_sort(all, {}, [&](const Entry& entry) {
    return std::pair(!runs[entry.run].summary.findings[entry.number].is_warning(),
                     runs.first_seed(entry.run) != selected);
  });
  return all;
}

// What sets the speed is much the same for many runs, so it is told once.
std::vector<FindingsPage::Entry> FindingsPage::worth_a_card(const std::vector<Entry>& all) const {
  std::vector<Entry> shown;
  std::set<FindingKind> told;
  bool has_warning = false;
  for (const Entry& entry : all) {
    const Finding& finding = state_.runs()[entry.run].summary.findings[entry.number];
    has_warning = has_warning || finding.is_warning();
    const bool is_wanted = finding.is_warning() || (told.insert(finding.kind).second &&
                                                    (use_ == Use::Page || !has_warning));
    if (is_wanted && std::ssize(shown) < max_finding_cards) shown.push_back(entry);
  }
  return shown;
}

QString FindingsPage::heading_of(const Entry& entry) const {
  const RunComparison& comparison = state_.runs().comparisons()[entry.run];
  const Finding& finding = state_.runs()[entry.run].summary.findings[entry.number];
  return to_qt(comparison.seeds_label) + " " + to_qt(harm_of(finding.kind)) +
         (comparison.seeds.size() > 1
              ? QString(", on %1 of %2 seeds").arg(entry.seeds).arg(comparison.seeds.size())
              : "");
}

void FindingsPage::refresh() {
  if (!isVisible()) return;
  const RunSet& runs = state_.runs();
  const std::vector<Entry> found = entries();
  const std::vector<Entry> all = worth_a_card(found);
  const Index hidden = use_ == Use::Slide ? 0 : std::ssize(found) - std::ssize(all);
  QStringList wanted;
  for (const Entry& entry : all) {
    const RunSummary& summary = runs[entry.run].summary;
    wanted << heading_of(entry) + QString(" %1 %2")
                                      .arg(summary.findings[entry.number].fixes.size())
                                      .arg(summary.diagnosis.replays.size());
  }
  if (wanted != std::exchange(shown_, wanted)) {
    // One of their buttons may be what brought this about.
    for (QWidget* old : cards_->findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
      old->setParent(nullptr);
      old->deleteLater();
    }
    texts_.clear();
    for (const Entry& entry : all) cards_->layout()->addWidget(make_card(entry));
  }
  for (std::size_t card = 0; card < all.size(); ++card)
    texts_[card]->setText(text_of(runs[all[card].run].summary.findings[all[card].number]));
  cards_->setVisible(!all.empty());
  verdict_->setText(verdict_text(hidden));
  const std::optional<Experiment> more =
      state_.session().activity() == Activity::Idle && !runs.sweep
          ? more_seeds(runs.records(), runs.comparisons())
          : std::nullopt;
  more_seeds_->setVisible(more.has_value());
  if (more) more_seeds_->setText("Train " + to_qt(counted(more->seeds, "more seed")));
}

QString FindingsPage::verdict_text(Index hidden) const {
  constexpr qsizetype max_lines = 24;
  const RunSet& runs = state_.runs();
  if (runs.size() == 0)
    return "Press Start. If a precision fails, its cause and its fix appear here.";
  QStringList lines =
      to_qt(verdict_on(runs.records(), runs.comparisons())).split('\n', Qt::SkipEmptyParts);
  if (lines.empty()) lines << "No run has ended yet.";
  if (std::ranges::none_of(runs.records(), [](const RunRecord& run) {
        return run.summary.first_warning() != nullptr;
      }))
    lines << to_qt(evidence_without_warning(runs.records()));
  for (int run = 0; run < runs.size(); ++run) {
    const RunSummary& summary = runs[run].summary;
    const std::string& note =
        summary.status == Status::Failed ? summary.reason : summary.diagnosis.note;
    if (!note.empty()) lines << to_qt(runs.comparisons()[run].label + ": " + note);
  }
  if (lines.size() > max_lines)
    lines = lines.mid(0, max_lines)
            << QString("A report has the other %1 lines.").arg(lines.size() - max_lines);
  if (hidden > 0)
    lines << to_qt("This page leaves out " + counted(hidden, "more finding") +
                   ". Select a run to see its own.");
  return lines.join('\n');
}

QWidget* FindingsPage::make_card(const Entry& entry) {
  const RunRecord& record = state_.runs()[entry.run];
  const Finding& finding = record.summary.findings[entry.number];
  auto* card = new Card;
  QLabel* heading = styled_label("heading", Type::Heading, heading_of(entry));
  show_as_error(*heading, finding.is_warning());
  auto* column = new QVBoxLayout(card);
  auto* buttons = new FlowLayout;
  column->setContentsMargins(wide_gap, wide_gap, wide_gap, wide_gap);
  column->addWidget(heading);
  column->addWidget(texts_.emplace_back(styled_label("finding", Type::Body)));
  column->addLayout(buttons);
  for (const Fix& fix : finding.fixes) {
    QPushButton* button =
        make_button("fix", as_menu_text(to_qt(fix.title)),
                    (to_qt(fix.outcome) + " Train the fixed run from the start, beside this one. "
                                          "It waits for any that are training.")
                        .trimmed());
    button->setProperty(primary_property, finding.is_warning() && &fix == finding.fixes.data());
    connect(button, &QPushButton::clicked, this, [this, fixed = fixed_experiment(record, fix)] {
      Q_EMIT state_.training_requested(fixed);
    });
    buttons->addWidget(button);
  }
  if (!finding.is_warning()) return card;
  QPushButton* look = make_button("look", "Look inside", "Show this run's layers.");
  connect(look, &QPushButton::clicked, this, [this, run = entry.run] {
    state_.select(run);
    Q_EMIT state_.page_requested("model");
  });
  buttons->addWidget(look);
  if (entry.number == 0 && !record.summary.diagnosis.replays.empty())
    add_replays(record.summary.diagnosis, *buttons, *column);
  return card;
}

}  // namespace mantissa::ui
