from typing import Any

from nifiapi.componentstate import Scope
from nifiapi.flowfiletransform import FlowFileTransform, FlowFileTransformResult
from nifiapi.properties import ExpressionLanguageScope, ProcessContext, PropertyDescriptor


class NumberFiles(FlowFileTransform):
    class Java:
        implements = ["org.apache.nifi.python.processor.FlowFileTransform"]

    class ProcessorDetails:
        version = "1.0.0"
        description = "Names each flowfile with the next number of its series. The numbers outlast a restart."

    SERIES = PropertyDescriptor(name="Series", description="The start of the filename.", required=True,
                                expression_language_scope=ExpressionLanguageScope.FLOWFILE_ATTRIBUTES)

    def __init__(self, **kwargs: object) -> None:
        pass

    def getPropertyDescriptors(self) -> list[PropertyDescriptor]:
        return [self.SERIES]

    def transform(self, context: ProcessContext, flowFile: Any) -> FlowFileTransformResult:
        series = context.getProperty(self.SERIES).evaluateAttributeExpressions(flowFile).getValue()
        numbers = context.getStateManager().getState(Scope.LOCAL).toMap()
        numbers[series] = str(int(numbers.get(series, "0")) + 1)
        context.getStateManager().setState(numbers, Scope.LOCAL)
        return FlowFileTransformResult("success", attributes={"filename": f"{series}-{numbers[series]}.json"})
