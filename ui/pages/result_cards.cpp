#include "ui/pages/result_cards.hpp"

#include <QGridLayout>
#include <QLabel>
#include <QPainter>
#include <QResizeEvent>
#include <QToolButton>

#include "core/diagnostics/fixes.hpp"
#include "ui/controls/card.hpp"
#include "ui/controls/flat_style.hpp"
#include "ui/controls/plain_text.hpp"
#include "ui/pages/run_result.hpp"

namespace mantissa::ui {

class ResultCard final : public Card {
 public:
  explicit ResultCard(ViewState& state)
      : state_(state),
        name_(styled_label("card_name", Type::Strong)),
        stats_(new QWidget),
        trouble_(styled_label("card_trouble", Type::Heading)),
        cause_(styled_label("card_cause", Type::Small)),
        why_(link_button("why", "Why?", "Show the evidence, and every fix.")),
        fix_(link_button("card_fix", "Fix it", "Train it again with the fix, beside these runs.")) {
    setObjectName("result_card");
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    show_as_error(*trouble_, true);
    auto* grid = new QGridLayout(stats_);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(0);
    grid->setHorizontalSpacing(wide_gap);
    for (int column = 0; auto& [value, caption] : labels_) {
      grid->addWidget(value = styled_label("card_value", Type::Heading), 0, column);
      grid->addWidget(caption = muted_label("card_caption", Type::Small), 1, column);
      caption->setAlignment(Qt::AlignTop);
      grid->setColumnStretch(column, std::array{7, 4, 8}.at(column));
      value->setWordWrap(false);
      for (QLabel* label : {value, caption}) label->setMinimumWidth(0);
      ++column;
    }
    auto* heading = new QHBoxLayout;
    heading->setSpacing(0);
    heading->addWidget(name_, 1);
    for (QToolButton* button : {why_, fix_}) heading->addWidget(button);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(wide_gap + tight_gap, tight_gap + 2, usual_gap, tight_gap + 2);
    column->setSpacing(0);
    column->addLayout(heading);
    for (QWidget* part : std::initializer_list<QWidget*>{stats_, trouble_, cause_})
      column->addWidget(part);
    column->addStretch();
    connect(why_, &QToolButton::clicked, this, [this] {
      if (troubled_ >= state_.runs().size()) return;
      state_.select(troubled_);
      Q_EMIT state_.page_requested("findings");
    });
    connect(fix_, &QToolButton::clicked, this, [this] {
      if (const Fix* fix = first_fix())
        Q_EMIT state_.training_requested(fixed_experiment(state_.runs()[troubled_], *fix));
    });
  }

  void show_run(int run, const GpuSpeeds& speeds) {
    const RunSet& runs = state_.runs();
    const RunResult result = result_of(runs, run, speeds);
    troubled_ = result.troubled_seed;
    colour_ = Theme::of(palette()).run(runs.look(run));
    name_->setText(to_qt(runs.comparisons()[run].seeds_label));
    for (std::size_t stat = 0; stat < labels_.size(); ++stat) {
      labels_.at(stat).first->setText(result.stats.at(stat).value);
      labels_.at(stat).second->setText(result.stats.at(stat).caption);
    }
    trouble_->setText(result.trouble);
    cause_->setText(result.cause);
    stats_->setVisible(troubled_ < 0);
    for (QLabel* part : {trouble_, cause_}) part->setVisible(troubled_ >= 0);
    why_->setVisible(troubled_ >= 0 && !runs[troubled_].summary.is_being_diagnosed());
    fix_->setVisible(first_fix() != nullptr);
    update();
  }

  /// That its numbers need.
  int needed_width() const { return std::max(em(18.5), minimumSizeHint().width()); }

 protected:
  void paintEvent(QPaintEvent* event) override {
    Card::paintEvent(event);
    QPainter painter(this);
    paint_rounded(painter, QRectF(5, usual_gap, 5, height() - 2 * usual_gap), colour_,
                  Qt::transparent, 2);
  }

 private:
  const Fix* first_fix() const {
    if (troubled_ < 0 || troubled_ >= state_.runs().size()) return nullptr;
    const Finding* warning = state_.runs()[troubled_].summary.first_warning();
    return warning == nullptr || warning->fixes.empty() ? nullptr : warning->fixes.data();
  }

  ViewState& state_;
  int troubled_ = no_run;
  QColor colour_;
  QLabel* name_;
  QWidget* stats_;
  std::array<std::pair<QLabel*, QLabel*>, 3> labels_{};
  QLabel* trouble_;
  QLabel* cause_;
  QToolButton* why_;
  QToolButton* fix_;
};

ResultCards::ResultCards(ViewState& state)
    : state_(state), rest_(new Card), rest_text_(styled_label("all_results", Type::Small)) {
  constexpr int max_cards = 8;
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  for (int card = 0; card < max_cards; ++card)
    row->addWidget(cards_.emplace_back(new ResultCard(state)), 1);
  row->addWidget(rest_);
  QToolButton* table =
      link_button("show_table", "See the table", "Every run's results, side by side.");
  connect(table, &QToolButton::clicked, this, [&state] { Q_EMIT state.page_requested("table"); });
  auto* column = new QVBoxLayout(rest_);
  column->setContentsMargins(usual_gap, tight_gap + 2, usual_gap, tight_gap);
  column->setSpacing(0);
  column->addWidget(rest_text_, 1);
  column->addWidget(table, 0, Qt::AlignLeft);
}

std::vector<int> ResultCards::most_notable(std::vector<int> visible, std::size_t count) const {
  const RunSet& runs = state_.runs();
  const int selected = state_.selected_first_seed();
  std::set<std::string> recipes;
  std::map<int, std::array<bool, 5>> claims;
  bool has_trouble = false;
  for (const int run : visible) {
    const bool is_new = recipes.insert(runs[run].recipe.name).second;
    const bool is_first_trouble = is_troubled(runs, run) && !std::exchange(has_trouble, true);
    // The latest is the one that the user has just asked for.
    const bool is_latest = run == visible.back() && !runs.sweep;
    // A fix is named after the recipe that it fixes.
    const bool is_parent = selected != no_run &&
                           runs[selected].recipe.title.starts_with(runs[run].recipe.title + " + ");
    claims[run] = {run == selected || is_parent, is_first_trouble, run == visible.front(),
                   is_latest, is_new};
  }
  const auto rank = [&](int run) {
    return std::ranges::find(claims[run], true) - claims[run].begin();
  };
  std::ranges::stable_sort(visible, {}, rank);
  visible.resize(std::min(count, visible.size()));
  std::ranges::sort(visible);
  return visible;
}

void ResultCards::refresh() {
  const RunSet& runs = state_.runs();
  const std::vector<int> visible = runs.visible();
  std::size_t count = std::min(visible.size(), cards_.size());
  rest_->setFixedWidth(em(10.5));
  if (count > 0) {
    const GpuSpeeds speeds(runs, state_.gpu());
    for (count = std::min<std::size_t>(count, std::max(1, width() / em(18.5)));; --count) {
      int needed = 0;
      for (std::size_t card = 0; const int run : most_notable(visible, count)) {
        cards_[card]->show_run(run, speeds);
        needed = std::max(needed, cards_[card++]->needed_width());
      }
      const int room =
          width() + usual_gap - (count < visible.size() ? rest_->width() + usual_gap : 0);
      if (count == 1 || (needed + usual_gap) * static_cast<int>(count) <= room) break;
    }
  }
  for (std::size_t card = 0; card < cards_.size(); ++card) cards_[card]->setVisible(card < count);
  rest_->setVisible(count < visible.size());
  if (count < visible.size())
    rest_text_->setText(brief_result(runs).replace(" ± ", "\u00a0±\u00a0"));
}

void ResultCards::resizeEvent(QResizeEvent* event) {
  // Later, since showing a card in the middle of a layout would leave that one unfinished.
  if (event->size().width() != event->oldSize().width())
    QMetaObject::invokeMethod(this, &ResultCards::refresh, Qt::QueuedConnection);
}

}  // namespace mantissa::ui
