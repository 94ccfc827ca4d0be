<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<flowController encoding-version="1.4">
  <parameterContexts>
    <parameterContext>
      <id>c1</id><name>base</name>
      <parameter><name>tag</name><value>base</value></parameter>
      <parameter><name>lines</name><value>2</value></parameter>
    </parameterContext>
    <parameterContext>
      <id>c2</id><name>site</name><inheritedParameterContextId>c1</inheritedParameterContextId>
      <parameter><name>tag</name><value>site</value></parameter>
      <parameter><name>unused</name><sensitive>true</sensitive><value>enc{00ff}</value></parameter>
    </parameterContext>
  </parameterContexts>
  <rootGroup>
    <id>root</id><name>sample</name><comment>Cuts &amp; tags</comment><parameterContextId>c2</parameterContextId>
    <variable name="zone" value="north"/>
    <processor>
      <id>1</id><name>make</name><position x="10.4" y="-20.0"/><comment>Mondays</comment>
      <class>org.apache.nifi.processors.standard.GenerateFlowFile</class>
      <schedulingPeriod>0 0 6 ? * 2</schedulingPeriod><schedulingStrategy>CRON_DRIVEN</schedulingStrategy>
      <scheduledState>STOPPED</scheduledState><executionNode>PRIMARY</executionNode>
      <property><name>generate-ff-custom-text</name><value><![CDATA[<#{tag}>]]> ${zone} ${</value></property>
      <property><name>file.size</name><value>big</value></property>
      <property><name>mime-type</name></property>
    </processor>
    <funnel><id>2</id></funnel>
    <label><position x="1" y="2"/><size height="40" width="30"/><value>A note</value></label>
    <processGroup>
      <id>inner</id><name>cut</name><comment/><parameterContextId>c1</parameterContextId>
      <flowfileConcurrency>SINGLE_FLOWFILE_PER_NODE</flowfileConcurrency>
      <flowfileOutboundPolicy>BATCH_OUTPUT</flowfileOutboundPolicy>
      <inputPort><id>3</id><name>port</name></inputPort>
      <outputPort><id>4</id><name>port</name></outputPort>
      <processor>
        <id>5</id><name>split</name><class>org.apache.nifi.processors.standard.SplitText</class>
        <maxConcurrentTasks>2</maxConcurrentTasks><penalizationPeriod>5 sec</penalizationPeriod>
        <scheduledState>DISABLED</scheduledState>
        <retryCount>3</retryCount><retriedRelationship>failure</retriedRelationship>
        <property><name>Line Split Count</name><value>#{lines}</value></property>
        <property><name>Header Line Marker Characters</name><value>#{tag}</value></property>
        <autoTerminatedRelationship>original</autoTerminatedRelationship>
        <autoTerminatedRelationship>failure</autoTerminatedRelationship>
      </processor>
      <connection><sourceId>3</sourceId><destinationId>5</destinationId><relationship/></connection>
      <connection><sourceId>5</sourceId><destinationId>4</destinationId><relationship>splits</relationship></connection>
    </processGroup>
    <connection>
      <name>new</name><sourceId>1</sourceId><destinationId>3</destinationId><destinationGroupId>inner</destinationGroupId>
      <relationship>success</relationship><flowFileExpiration>1 min</flowFileExpiration>
      <maxWorkQueueSize>5</maxWorkQueueSize><maxWorkQueueDataSize>1 MB</maxWorkQueueDataSize>
      <queuePrioritizerClass>org.apache.nifi.prioritizer.PriorityAttributePrioritizer</queuePrioritizerClass>
      <queuePrioritizerClass>org.apache.nifi.prioritizer.NewestFlowFileFirstPrioritizer</queuePrioritizerClass>
      <loadBalanceStrategy>PARTITION_BY_ATTRIBUTE</loadBalanceStrategy><partitioningAttribute>key</partitioningAttribute>
      <loadBalanceCompression>COMPRESS_ATTRIBUTES_ONLY</loadBalanceCompression>
    </connection>
    <connection><sourceId>4</sourceId><sourceGroupId>inner</sourceGroupId><destinationId>2</destinationId></connection>
  </rootGroup>
</flowController>
