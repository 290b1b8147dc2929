#include "ui/pages/compare_page.hpp"

#include <QActionGroup>
#include <QMenu>
#include <QToolButton>
#include <QVBoxLayout>

#include "ui/controls/plain_text.hpp"
#include "ui/controls/segmented.hpp"
#include "ui/pages/result_cards.hpp"

namespace mantissa::ui {
namespace {

constexpr std::array loss_views{LossView::Both, LossView::Loss, LossView::Difference,
                                LossView::Scale, LossView::Gradient};

}  // namespace

ComparePage::ComparePage(ViewState& state)
    : ChartPage(state),
      results_(new ResultCards(state)),
      loss_view_(card("loss")->add_choices(
          "loss_view", {"Loss, and its difference from FP32", "Loss", "Difference from FP32",
                        "Loss scale", "Gradient norm"})),
      smoothing_(card("loss")->add_choices("smoothing", {"Each step and its moving average",
                                                         "Each step only", "Moving average only"})),
      logarithmic_(card("loss")->add_toggle("log", "Logarithmic axis")),
      memory_view_(card("memory")->add_choices(
          "memory_view",
          {"Breakdown", "Across one step", "Breakdown across one step of the selected run"})),
      where_(new Segmented) {
  add_speed_controls();
  auto* row = new QHBoxLayout;
  row->addWidget(card("loss"), 10);
  row->addWidget(card("memory"), 7);
  row->addWidget(card("speed"), 7);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addWidget(results_);
  column->addLayout(row, 1);
  offer(results_);
  connect(&state, &ViewState::selection_changed, this, &ComparePage::schedule_refresh);
}

void ComparePage::add_speed_controls() {
  ChartCard& speed = *card("speed");
  speed_view_ = speed.add_choices(
      "speed_view", {"Mean, here", "Step by step", "Where the time goes", "On a GPU"});
  const auto choose = [this](SpeedView view) {
    chosen_speed_ = view;
    refresh();
  };
  speed_view_->disconnect(&speed);
  connect(speed_view_, &QActionGroup::triggered, this,
          [=, this] { choose(static_cast<SpeedView>(choice_in(*speed_view_))); });
  where_->add("speed_here", "Here", "The speed that was measured on this device.");
  where_->add("speed_on_gpu", "GPU",
              "The speed on a GPU that you need not own. The chart's menu chooses which.");
  for (const int place : {0, 1}) set_type(where_->button(place), Type::Small);
  connect(where_, &Segmented::chosen, this,
          [=](int place) { choose(place == 0 ? SpeedView::Mean : SpeedView::Gpu); });
  speed.add_control(where_);
  auto* gpus = new QMenu("Estimate &for", &speed);
  gpus->setObjectName("speed_gpu");
  speed.menu().insertMenu(speed.menu().actions().at(speed_view_->actions().size()), gpus);
  connect(gpus, &QMenu::aboutToShow, this, [=, this] { list_gpus(*gpus); });
}

void ComparePage::list_gpus(QMenu& menu) {
  menu.clear();
  try {
    for (const GpuSpec& gpu : all_gpus()) {
      QAction* action =
          menu.addAction(as_menu_text(to_qt(gpu.title)), this, [this, name = gpu.name] {
            chosen_speed_ = SpeedView::Gpu;
            Q_EMIT gpu_chosen(name);
            refresh();
          });
      action->setCheckable(true);
      action->setChecked(gpu.name == state().gpu().value_or(GpuSpec{}).name);
    }
  } catch (const std::exception& error) {
    show_problem(this, to_qt(error.what()));
  }
}

// Emulated runs are all about as fast, which teaches nothing.
SpeedView ComparePage::speed_view() const {
  return chosen_speed_.value_or(needs_gpu_speeds(runs().records()) ? SpeedView::Gpu
                                                                   : SpeedView::Mean);
}

ChartOptions ComparePage::options() const {
  return {.loss = loss_views.at(choice_in(*loss_view_)),
          .smoothing = static_cast<Smoothing>(choice_in(*smoothing_)),
          .logarithmic = logarithmic_->isChecked(),
          .memory = static_cast<MemoryView>(choice_in(*memory_view_)),
          .speed = speed_view(),
          .run = state().selected_first_seed(),
          .gpu = speed_view() == SpeedView::Gpu ? state().gpu() : std::nullopt};
}

void ComparePage::update_controls() {
  results_->refresh();
  smoothing_->setEnabled(options().loss != LossView::Scale);
  logarithmic_->setEnabled(smoothing_->isEnabled());
  speed_view_->actions().at(static_cast<int>(speed_view()))->setChecked(true);
  where_->set_current(speed_view() == SpeedView::Gpu ? 1 : 0);
  // Beside the set-up, a small window has room for only one.
  for (const ChartId kind : std::initializer_list<ChartId>{"memory", "speed"})
    offer(card(kind), !is_narrow());
}

}  // namespace mantissa::ui
