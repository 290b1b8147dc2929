#include "ui/pages/scale_slider.hpp"

#include <QHBoxLayout>
#include <QLabel>
#include <QSlider>
#include <QToolButton>

#include "ui/controls/plain_text.hpp"

namespace mantissa::ui {

ScaleSlider::ScaleSlider() : slider_(new QSlider(Qt::Horizontal)), text_(new QLabel) {
  slider_->setObjectName("scale");
  slider_->setRange(0, ChartOptions::max_scale_exponent);
  slider_->setPageStep(4);
  slider_->setAccessibleName("Loss scale to try");
  slider_->setToolTip(as_tooltip(
      "Shows what another loss scale would flush or overflow. It does not change the run."));
  QToolButton* back = icon_button("as_it_runs", "reset", "Go back to the run's own loss scale");
  back_ = back;
  connect(slider_, &QSlider::valueChanged, this, [this](int exponent) {
    tried_ = exponent;
    Q_EMIT moved();
  });
  connect(back, &QToolButton::clicked, this, [this] {
    forget();
    Q_EMIT moved();
  });
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->addWidget(text_);
  row->addWidget(slider_, 1);
  row->addWidget(back);
}

void ScaleSlider::follow(const RunSet& runs, const ChartOptions& options) {
  const auto shown = shown_histogram(runs, options);
  const QSignalBlocker quiet(slider_);
  if (shown)
    slider_->setValue(options.scale_exponent.value_or(std::ilogb(shown->layer->gradients.scale)));
  setEnabled(shown && options.tensor == ProbedTensor::Gradients);
  text_->setMinimumWidth(fontMetrics().horizontalAdvance("Try a loss scale of 2^40 "));
  text_->setText(QString("Try a loss scale of 2^%1").arg(slider_->value()));
  back_->setEnabled(tried_.has_value());
}

}  // namespace mantissa::ui
